{{/* What every pod of the chart has. */}}
{{- define "rebootq.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
{{- range $key, $value := pick .Values "nodeSelector" "tolerations" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end -}}

{{/* What every container of the chart has. */}}
{{- define "rebootq.container" -}}
image: {{ printf "%s:%s" (required "Set image.repository to where you pushed the image that the Dockerfile builds." .Values.image.repository) (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{ include "rebootq.resources" . }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end -}}

{{/* The pod's side of what a worker can reach and read. `doctor` gets the same, so that it finds what a worker would. */}}
{{- define "rebootq.podAccess" -}}
{{- $tls := .Values.temporal.tls -}}
serviceAccountName: {{ include "rebootq.serviceAccount" . | quote }}
{{- if .Values.hostNetwork }}
hostNetwork: true
# With the default policy, a pod in its node's network could not look up a Service such as Temporal's.
dnsPolicy: ClusterFirstWithHostNet
{{- end }}
{{- with .Values.hostAliases }}
hostAliases: {{ toJson . }}
{{- end }}
volumes:
  - name: settings
    configMap: { name: {{ include "rebootq.name" . | quote }} }
  # Commands write their output here.
  - name: tmp
    emptyDir: {}
  {{- if include "rebootq.embedded" . }}
  - name: database
    persistentVolumeClaim: { claimName: {{ include "rebootq.claim" . | quote }} }
  {{- end }}
  {{- range $name, $secret := dict "ssh" .Values.ssh.secret "temporal-ca" $tls.caSecret "temporal-client" $tls.clientSecret }}
  {{- if $secret }}
  - name: {{ $name }}
    # The mode is 0440.
    secret: { secretName: {{ quote $secret }}, defaultMode: 288 }
  {{- end }}
  {{- end }}
  {{- with .Values.volumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end -}}

{{/* The container's side of the same. It ends in the list `env`, so that more variables can follow. */}}
{{- define "rebootq.containerAccess" -}}
{{- $temporal := .Values.temporal }}
{{- $address := include "rebootq.embedded" . | empty | ternary $temporal.address "127.0.0.1:7233" }}
{{- $tls := $temporal.tls -}}
volumeMounts:
  - { name: settings, mountPath: /etc/rebootq, readOnly: true }
  - { name: tmp, mountPath: /tmp }
  {{- if include "rebootq.embedded" . }}
  - { name: database, mountPath: /var/lib/rebootq }
  {{- end }}
  {{- if .Values.ssh.secret }}
  - { name: ssh, mountPath: /home/node/.ssh, readOnly: true }
  {{- end }}
  {{- if $tls.caSecret }}
  - { name: temporal-ca, mountPath: /etc/temporal/ca, readOnly: true }
  {{- end }}
  {{- if $tls.clientSecret }}
  - { name: temporal-client, mountPath: /etc/temporal/client, readOnly: true }
  {{- end }}
  {{- with .Values.volumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- with .Values.envFrom }}
envFrom: {{ toJson . }}
{{- end }}
env:
  - { name: REBOOTQ_QUEUE, value: {{ quote .Values.queue }} }
  - { name: REBOOTQ_LOG_LEVEL, value: {{ quote .Values.logLevel }} }
  - { name: TEMPORAL_ADDRESS, value: {{ required "Set temporal.address to Temporal's host:port, or embedded.enabled=true for a worker that runs its own." $address | quote }} }
  - { name: TEMPORAL_NAMESPACE, value: {{ quote $temporal.namespace }} }
  {{- if or $tls.enabled $tls.caSecret $tls.clientSecret $tls.serverName }}
  - { name: TEMPORAL_TLS, value: 'true' }
  {{- end }}
  {{- with $tls.serverName }}
  - { name: TEMPORAL_TLS_SERVER_NAME, value: {{ quote . }} }
  {{- end }}
  {{- if $tls.caSecret }}
  - { name: TEMPORAL_TLS_SERVER_CA_CERT_PATH, value: /etc/temporal/ca/ca.crt }
  {{- end }}
  {{- if $tls.clientSecret }}
  - { name: TEMPORAL_TLS_CLIENT_CERT_PATH, value: /etc/temporal/client/tls.crt }
  - { name: TEMPORAL_TLS_CLIENT_KEY_PATH, value: /etc/temporal/client/tls.key }
  {{- end }}
  {{- with $temporal.apiKeySecret }}
  - name: TEMPORAL_API_KEY
    valueFrom:
      secretKeyRef: { name: {{ quote . }}, key: api-key }
  {{- end }}
  {{- with .Values.env }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end -}}

{{/*
The labels of a pod that runs once, given its name. They must not match the workers' selector, or the pod would
count in the workers' disruption budget.
*/}}
{{- define "rebootq.hookLabels" -}}
{{- $labels := include "rebootq.labels" .root | fromYaml }}
{{- merge (dict "app.kubernetes.io/name" (print "rebootq-" .name)) $labels (.root.Values.podLabels | default dict) | toYaml }}
{{- end -}}

{{/* A pod that runs once may use the workers' nodes. Their affinity to other pods could leave it without any. */}}
{{- define "rebootq.hookPod" -}}
{{ include "rebootq.pod" . }}
restartPolicy: Never
{{- with (.Values.affinity | default dict).nodeAffinity }}
affinity:
  nodeAffinity: {{ toJson . }}
{{- end }}
{{- end -}}
