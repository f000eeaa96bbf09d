{{/*
The resources of every container, with the memory limit `auto` worked out. Whoever has changed the memory request gets no
limit unless they give one, since a pod whose request is above its limit is refused. Nor does an embedded worker,
whose Temporal shares the container.
*/}}
{{- define "rebootq.resources" -}}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- $limits := $resources.limits | default dict }}
{{- if eq (toString $limits.memory) "auto" }}
{{- if and (eq (toString ($resources.requests | default dict).memory) "512Mi") (not (include "rebootq.embedded" .)) }}
{{- $_ := set $limits "memory" "1Gi" }}
{{- else }}
{{- $_ := unset $limits "memory" }}
{{- end }}
{{- end }}
{{- if not $limits }}{{ $_ := unset $resources "limits" }}{{ end }}
{{- toJson $resources }}
{{- end -}}
