apiVersion: v2
name: site
description: A web page, and the pods that serve it
version: 0.1.0
