# For Kubeflow's MPI operator, with two ranks in each pod. The image needs Open MPI and an ssh server
# on top of the Dockerfile's, as the operator's own base images have. Make the secret as for
# indexed-job.yaml.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: train
spec:
  slotsPerWorker: 2
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
            - name: launcher
              image: dl4j-dist-mpi
              command: [mpirun, --allow-run-as-root, -n, "4", --bind-to, none]
              args: [-x, MASTER_ADDR, -x, DL4J_DIST_TOKEN, -x, OMP_NUM_THREADS, -x, CLASSPATH, -x, PATH,
                     java, org.dl4jdist.examples.MultiNode]
              env:
                - {name: MASTER_ADDR, value: train-worker-0.train}
                - {name: OMP_NUM_THREADS, value: "2"}
                - name: DL4J_DIST_TOKEN
                  valueFrom:
                    secretKeyRef: {name: dl4j-dist, key: token}
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: worker
              image: dl4j-dist-mpi
              resources:
                limits: {cpu: "4", memory: 4Gi}
              volumeMounts:
                - {name: shm, mountPath: /dev/shm}
          volumes:
            - name: shm
              emptyDir: {medium: Memory}
