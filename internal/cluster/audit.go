package cluster

// AuditPolicy is the audit policy of both clusters. The first rule that matches a request decides.
const AuditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
# What a manager may be refused, of all that the next rules leave out.
- level: Metadata
  userGroups: [system:serviceaccounts]
  nonResourceURLs: ["*"]
- level: Metadata
  userGroups: [system:serviceaccounts]
  resources:
  - {group: coordination.k8s.io, resources: [leases]}
  - {group: "", resources: [nodes/status]}
# Health checks, discovery and metrics.
- level: None
  nonResourceURLs: ["*"]
# The control plane's reads and heartbeats.
- level: None
  users: [system:apiserver]
- level: None
  users: [system:kube-controller-manager, system:kube-scheduler, system:kube-proxy]
  verbs: [get, list, watch]
- level: None
  userGroups: [system:nodes]
  verbs: [get, list, watch]
- level: None
  namespaces: [kube-system, kube-node-lease]
  resources:
  - {group: coordination.k8s.io, resources: [leases]}
- level: None
  resources:
  - {group: "", resources: [nodes/status]}
# Bodies that hold credentials.
- level: Metadata
  resources:
  - {group: "", resources: [secrets, serviceaccounts/token]}
  - {group: authentication.k8s.io}
  - {group: certificates.k8s.io}
# Bodies that are large or frequent, and say little about a controller.
- level: Metadata
  resources:
  - {group: apiextensions.k8s.io}
  - {group: authorization.k8s.io}
  - {group: coordination.k8s.io}
# The object after each write, so that two writes can be compared.
- level: RequestResponse
  verbs: [create, update, patch, delete, deletecollection]
- level: Metadata
`

// AuditFlags returns the API server's flags, without dashes, that apply the policy in policyFile
// and write to logFile. Rotation keeps the log and its one predecessor under 100 MB together.
func AuditFlags(policyFile, logFile string) map[string]string {
	return map[string]string{
		"audit-policy-file":   policyFile,
		"audit-log-path":      logFile,
		"audit-log-maxsize":   "50",
		"audit-log-maxbackup": "1",
	}
}
