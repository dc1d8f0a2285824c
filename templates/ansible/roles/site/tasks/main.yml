# The fields of the Site's spec are variables here. The operator makes the Site the owner of what is created.
- name: Apply the page and its server
  kubernetes.core.k8s:
    template: site.yaml.j2
