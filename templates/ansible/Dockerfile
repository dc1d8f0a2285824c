FROM quay.io/operator-framework/ansible-operator:v1.42.3

# The role needs no facts about the operator's own pod.
ENV ANSIBLE_GATHERING=explicit

COPY requirements.yml ./
RUN ansible-galaxy collection install --requirements-file requirements.yml && chmod -R g+rwX .ansible

COPY watches.yaml ./
COPY roles/ roles/
