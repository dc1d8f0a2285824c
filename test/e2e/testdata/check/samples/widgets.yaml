# A Widget's name picks its bug.
{apiVersion: example.com/v1, kind: Widget, metadata: {name: sound}, spec: {size: 2}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: hot-loop}, spec: {size: 2}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: start-time}, spec: {size: 2}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: no-repair}, spec: {size: 2}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: duplicate}, spec: {size: 2}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: swallowed-error}, spec: {size: 2}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: one-step}, spec: {size: 2}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: orphan}, spec: {size: 2}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: stuck-finalizer}, spec: {size: 2}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: outside-leak}, spec: {size: 2}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: stale-generation}, spec: {size: 2}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: forbidden}, spec: {size: 2}}
