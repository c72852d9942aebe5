# Just enough PostgreSQL for the example. Its data ends with its pod.
apiVersion: v1
kind: Secret
metadata: {name: postgres}
stringData:
  POSTGRES_PASSWORD: {{ .Values.password | quote }}
---
apiVersion: v1
kind: Service
metadata: {name: postgres}
spec:
  selector: {app: postgres}
  ports: [{port: 5432, targetPort: sql}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  serviceName: postgres
  selector:
    matchLabels: {app: postgres}
  template:
    metadata:
      labels: {app: postgres}
    spec:
      containers:
        - name: postgres
          image: postgres:18
          envFrom: [{secretRef: {name: postgres}}]
          ports: [{name: sql, containerPort: 5432}]
          readinessProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1]
