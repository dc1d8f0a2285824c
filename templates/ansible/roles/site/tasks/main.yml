# The fields of the Site's spec are variables here. The operator makes the Site the owner of what is created.
- name: Apply the page and its server
  kubernetes.core.k8s:
    template: site.yaml.j2
    # Otherwise the module takes a conflict on creating, as a busy quota causes, for success, and nothing tries again.
    apply: true
