# shellcheck shell=bash
# start_slurm DIRECTORY: starts a Slurm of host0 and host1 inside a private cluster. Its daemons end with the cluster.
start_slurm() {
  local state=$1 host
  mkdir -p "$state"/host{0,1}
  export SLURM_CONF=$state/slurm.conf
  cat >"$SLURM_CONF" <<CONFIGURATION
ClusterName=private
SlurmctldHost=host0
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmctldPidFile=$state/controller.pid
SlurmctldLogFile=$state/controller.log
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
SlurmdLogFile=$state/%n.log
# PMIx needs a directory that the hosts do not share.
TmpFS=/dev/shm
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/linear
MailProg=/bin/true
ReturnToService=2
SlurmdParameters=config_overrides
NodeName=host[0-1] CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
CONFIGURATION
  # No control groups are used, but slurmd looks for them unless it is told a version.
  echo CgroupPlugin=cgroup/v1 >"$state/cgroup.conf"
  mungekey --create --keyfile="$state/munge.key" &&
    munged --force --key-file="$state/munge.key" --socket="$state/munge.socket" --pid-file="$state/munge.pid" \
      --log-file="$state/munge.log" --seed-file="$state/munge.seed" &&
    slurmctld || return
  for host in host0 host1; do "$CLUSTER_SSH" "$host" slurmd || return; done
  # This waits until both hosts have registered.
  limited srun --nodes=2 true
}
