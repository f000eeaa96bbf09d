{{- $temporal := .Values.temporal }}
{{- $tls := $temporal.tls }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "rebootq.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "rebootq.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "rebootq.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        # A worker reads its settings once, so new ones must replace it.
        checksum/settings: {{ toJson .Values.settings | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "rebootq.serviceAccount" . | quote }}
      enableServiceLinks: false
      # A worker ends within 10 s of SIGTERM.
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      # Different nodes whenever two can take a worker. A required anti-affinity would leave one Pending, and
      # the budget closed, when only one can; a preferred one is outweighed by the queue's steering taints.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "rebootq.selector" . | nindent 14 }}
      {{- range $key, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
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
      containers:
        - name: worker
          image: {{ printf "%s:%s" (required "Set image.repository to where you pushed the image that the Dockerfile builds." .Values.image.repository) (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - worker
            - --config=/etc/rebootq/settings.json
            - --metrics-address=:{{ .Values.metrics.port }}
          env:
            - { name: REBOOTQ_QUEUE, value: {{ quote .Values.queue }} }
            - { name: REBOOTQ_LOG_LEVEL, value: {{ quote .Values.logLevel }} }
            - { name: TEMPORAL_ADDRESS, value: {{ required "Set temporal.address to Temporal's host:port." $temporal.address | quote }} }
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
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.envFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          ports:
            - { name: metrics, containerPort: {{ .Values.metrics.port }} }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/rebootq, readOnly: true }
            - { name: tmp, mountPath: /tmp }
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
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: settings
          configMap: { name: {{ include "rebootq.name" . | quote }} }
        # Commands write their output here.
        - name: tmp
          emptyDir: {}
        {{- range $name, $secret := dict "ssh" .Values.ssh.secret "temporal-ca" $tls.caSecret "temporal-client" $tls.clientSecret }}
        {{- if $secret }}
        - name: {{ $name }}
          # The mode is 0440.
          secret: { secretName: {{ quote $secret }}, defaultMode: 288 }
        {{- end }}
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
