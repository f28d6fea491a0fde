# Three nodes for one group, on separate hosts. They have no liveness probe: the sentinels detect failures.
apiVersion: v1
kind: Service
metadata: {name: node}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: redoubt-node}
  ports: [{name: resp, port: 6379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: node}
spec:
  serviceName: node
  replicas: 3
  podManagementPolicy: Parallel
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: redoubt-node}}
  template:
    metadata: {labels: {app: redoubt-node}}
    spec:
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 300
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: redoubt-node}}
      containers:
        - name: node
          image: redoubt
          command:
            - redoubt-server
            - /run/redoubt/login.conf
            - --fleet-secret-file
            - /run/redoubt/fleet.secret
            - --bind
            - 0.0.0.0
            - --managed
            - "yes"
            - --appendonly
            - "yes"
            - --maxmemory
            - 1gb
          readinessProbe: {tcpSocket: {port: 6379}}
          resources: {requests: {cpu: "1", memory: 2560Mi}, limits: {memory: 2560Mi}}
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
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: node}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: redoubt-node}}
