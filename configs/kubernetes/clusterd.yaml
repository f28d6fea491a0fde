# The REST API and the web console.
apiVersion: v1
kind: Service
metadata: {name: clusterd}
spec:
  selector: {app: redoubt-clusterd}
  ports: [{name: http, port: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: clusterd}
spec:
  replicas: 1
  selector: {matchLabels: {app: redoubt-clusterd}}
  template:
    metadata: {labels: {app: redoubt-clusterd}}
    spec:
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      automountServiceAccountToken: false
      containers:
        - name: clusterd
          image: redoubt
          command:
            - redoubt-clusterd
            - --fleet-secret-file
            - /run/redoubt/fleet.secret
            - --admin-token-file
            - /run/redoubt/admin.token
            - --listen
            - 0.0.0.0:8080
            - --sentinels
            - sentinel-0.sentinel.$(DOMAIN):26379,sentinel-1.sentinel.$(DOMAIN):26379,sentinel-2.sentinel.$(DOMAIN):26379
          env:
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: DOMAIN, value: $(NAMESPACE).svc.cluster.local}
          # For backups, add --backup-to and s3://BUCKET/PREFIX to the command, and make a secret with the AWS_
          # variables and REDOUBT_BACKUP_KEY:
          # envFrom: [{secretRef: {name: redoubt-backup}}]
          # The probe avoids /readyz, which fails without a quorum: that is when the console is needed most.
          readinessProbe: {httpGet: {path: /healthz, port: 8080}}
          resources: {requests: {cpu: 100m, memory: 128Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: secrets, mountPath: /run/redoubt, readOnly: true}]
      volumes: [{name: secrets, secret: {secretName: redoubt}}]
