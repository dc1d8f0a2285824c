# A Site's spec overrides these.
text: ""
replicas: 1
image: nginxinc/nginx-unprivileged:1.29-alpine
