# The role runs for each Site, and again whenever the Site or what it owns has changed.
- group: web.example.com
  version: v1
  kind: Site
  role: site
  # A Site's text is never taken for a template.
  markUnsafe: true
