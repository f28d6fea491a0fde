# Three sentinels, on separate hosts. docs/installing.md has the commands, and makes the Secret.
apiVersion: v1
kind: Service
metadata: {name: sentinel}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # A pod that is not ready may still serve, and the others must reach it.
  selector: {app: redoubt-sentinel}
  ports: [{name: resp, port: 26379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: sentinel}
spec:
  serviceName: sentinel
  replicas: 3
  podManagementPolicy: Parallel # No pod is ready alone, so they must start together.
  updateStrategy: {type: RollingUpdate}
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
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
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
            - $(POD_NAME).sentinel.$(DOMAIN)
            - --peers
            - sentinel-0.sentinel.$(DOMAIN):26379,sentinel-1.sentinel.$(DOMAIN):26379,sentinel-2.sentinel.$(DOMAIN):26379
            - --host-name
            - $(HOST_NAME)
            - --availability-zone
            - $(ZONE)
          env:
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: DOMAIN, value: $(NAMESPACE).svc.cluster.local}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: HOST_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            # Empty unless the cluster copies this label from the host to its pods.
            - {name: ZONE, valueFrom: {fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}}
          # Ready means that another of these pods may stop. Rolling updates and the budget below wait for that.
          readinessProbe:
            exec: {command: [redoubt, ready, "127.0.0.1:26379", --login, /run/redoubt/login.conf]}
            periodSeconds: 2
            timeoutSeconds: 5
            successThreshold: 2
            failureThreshold: 1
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
