job: --version
