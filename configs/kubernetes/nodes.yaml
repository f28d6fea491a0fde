# Nodes, spread evenly over at least three hosts. Each is a spare until a group is made of it.
# They have no liveness probe: the sentinels detect failures.
apiVersion: v1
kind: Service
metadata: {name: node}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # A pod that is not ready may still serve, and the others must reach it.
  selector: {app: redoubt-node}
  ports: [{name: resp, port: 6379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: node}
spec:
  serviceName: node
  replicas: 3
  podManagementPolicy: Parallel # No pod is ready alone, so they must start together.
  updateStrategy: {type: RollingUpdate}
  selector: {matchLabels: {app: redoubt-node}}
  template:
    metadata: {labels: {app: redoubt-node}}
    spec:
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 300
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          minDomains: 3
          nodeTaintsPolicy: Honor
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: redoubt-node}}
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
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
            - --sentinels
            - sentinel-0.sentinel.$(DOMAIN):26379,sentinel-1.sentinel.$(DOMAIN):26379,sentinel-2.sentinel.$(DOMAIN):26379
            - --replica-announce-ip
            - $(POD_NAME).node.$(DOMAIN)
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
            exec: {command: [redoubt, ready, "127.0.0.1:6379", --login, /run/redoubt/login.conf]}
            periodSeconds: 2
            timeoutSeconds: 5
            successThreshold: 2
            failureThreshold: 1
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
