{{- define "rebootq.name" -}}
{{- ternary .Release.Name (printf "%s-rebootq" .Release.Name) (contains "rebootq" .Release.Name) -}}
{{- end -}}

{{- define "rebootq.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "rebootq.name" .) -}}
{{- end -}}

{{- define "rebootq.selector" -}}
app.kubernetes.io/name: rebootq
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "rebootq.labels" -}}
{{ include "rebootq.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
{{- end -}}

{{- define "rebootq.metadata" -}}
name: {{ include "rebootq.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "rebootq.labels" . | nindent 2 }}
{{- end -}}
