#!/usr/bin/env bash
# From the root of a checkout that all nodes share:
#   sbatch examples/clusters/train.sbatch [MainClass [ARGUMENT...]]
#SBATCH --job-name=dl4j-dist
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=4
#SBATCH --time=00:10:00
set -euo pipefail

[ $# -gt 0 ] || set -- org.dl4jdist.examples.MultiNode
# Variables reach the ranks without appearing on a command line.
DL4J_DIST_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
CLASSPATH=${CLASSPATH:+$CLASSPATH:}$(bin/dl4j-dist classpath)
export DL4J_DIST_TOKEN CLASSPATH OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit java "$@"
