# One rank in each pod. Kubernetes gives the rank as JOB_COMPLETION_INDEX.
#   kubectl create secret generic dl4j-dist --from-file=token=<(openssl rand -hex 32)
#   kubectl apply -f indexed-job.yaml
apiVersion: v1
kind: Service
metadata:
  name: train
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: train
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 0
  template:
    spec:
      subdomain: train
      restartPolicy: Never
      containers:
        - name: rank
          image: dl4j-dist
          command: [java, org.dl4jdist.examples.MultiNode]
          env:
            - {name: WORLD_SIZE, value: "4"}
            - {name: MASTER_ADDR, value: train-0.train}
            - {name: OMP_NUM_THREADS, value: "4"}
            - name: DL4J_DIST_TOKEN
              valueFrom:
                secretKeyRef: {name: dl4j-dist, key: token}
          resources:
            limits: {cpu: "4", memory: 4Gi}
