{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: own}, spec: {selfSigned: {}}}
---
{apiVersion: example.com/v1, kind: Store, metadata: {name: slow}, spec: {slow: true, issuer: own}}
---
{apiVersion: example.com/v1, kind: Store, metadata: {name: unbound}, spec: {class: absent}}
---
{apiVersion: example.com/v1, kind: Store, metadata: {name: operand}, spec: {fault: operand}}
