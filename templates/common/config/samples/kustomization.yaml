# The samples come out in the order of this list.
sortOptions: {order: fifo}

resources:
# +kubebuilder:scaffold:manifestskustomizesamples
