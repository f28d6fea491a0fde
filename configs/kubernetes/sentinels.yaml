# Three sentinels, on separate hosts. docs/installing.md has the commands, and makes the Secret.
apiVersion: v1
kind: Service
metadata: {name: sentinel}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: redoubt-sentinel}
  ports: [{name: resp, port: 26379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: sentinel}
spec:
  serviceName: sentinel
  replicas: 3
  podManagementPolicy: Parallel
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: redoubt-sentinel}}
  template:
    metadata: {labels: {app: redoubt-sentinel}}
    spec:
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      automountServiceAccountToken: false
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: redoubt-sentinel}}
      containers:
        - name: sentinel
          image: redoubt
          command:
            - redoubt-sentinel
            - /run/redoubt/login.conf
            - --fleet-secret-file
            - /run/redoubt/fleet.secret
            - --bind
            - 0.0.0.0
            - --sentinel
            - announce-ip
            - $(POD_NAME).sentinel
            - --peers
            - sentinel-0.sentinel:26379,sentinel-1.sentinel:26379,sentinel-2.sentinel:26379
          env: [{name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
          readinessProbe: {tcpSocket: {port: 26379}}
          resources: {requests: {cpu: 100m, memory: 128Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /run/redoubt, readOnly: true}
      volumes:
        - name: secrets
          secret:
            secretName: redoubt
            items: [{key: fleet.secret, path: fleet.secret}, {key: login.conf, path: login.conf}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: sentinel}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: redoubt-sentinel}}
