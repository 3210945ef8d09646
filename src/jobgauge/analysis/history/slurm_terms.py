"""Slurm's states and reasons in plain words."""

_STATES = {
    "BOOT_FAIL": "Failed because a node did not boot",
    "COMPLETING": "Finishing",
    "CONFIGURING": "Starting",
    "DEADLINE": "Stopped at its deadline",
    "NODE_FAIL": "Lost to a node failure",
    "OUT_OF_MEMORY": "Ran out of memory",
    "PENDING": "Waiting",
    "PREEMPTED": "Preempted by another job",
    "REQUEUED": "Put back in the queue",
    "RESIZING": "Resized",
    "REVOKED": "Moved to another cluster",
    "TIMEOUT": "Stopped at its time limit",
    "UNKNOWN": "State unknown",
}
# By the start of Slurm's reason; the first match counts.
_REASONS = {
    "BeginTime": "its start time has not come yet",
    "DependencyNeverSatisfied": "a job that it depends on failed, so it will never start",
    "Dependency": "a job that it depends on has not finished",
    "JobArrayTaskLimit": "the array already runs as many tasks as it may",
    "JobHeldAdmin": "an administrator holds it",
    "JobHeldUser": "its owner holds it",
    "Licenses": "a licence that it needs is in use",
    "PartitionTimeLimit": "its time limit is above the partition's",
    "Partition": "its partition is closed, or cannot hold it",
    "Priority": "jobs with a higher priority are ahead of it",
    "ReqNodeNotAvail": "a node that it needs is down or reserved",
    "Reservation": "its reservation is not available yet",
    "Resources": "it is next, once enough resources are free",
    "Assoc": "it would exceed a limit of its user or account",
    "QOS": "it would exceed a limit of its QOS",
}


def state_in_words(state: str) -> str:
    return _STATES.get(state) or state.replace("_", " ").capitalize()


def reason_in_words(reason: str) -> str:
    for start, words in _REASONS.items():
        if reason.startswith(start):
            return f"{words} ({reason})"
    return f"Slurm gives the reason {reason}"


def exit_in_words(exit_code: str) -> str:
    status, _, signal = exit_code.partition(":")
    if signal == "125":  # not a signal, but Slurm's mark for an out-of-memory kill
        return f"killed for lack of memory ({exit_code})"
    if signal not in ("", "0"):
        return f"killed by signal {signal} ({exit_code})"
    return f"no error ({exit_code})" if status == "0" else f"error status {status} ({exit_code})"
