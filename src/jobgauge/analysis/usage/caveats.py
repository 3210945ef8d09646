"""What each figure can prove, and what it cannot."""

from jobgauge.model.job import Job

SO_FAR = "So far: the job had not ended."
SAMPLES_PARTIAL = "Sampled for only part of the job, so it may have used more."
JOBSTATS_SPAN = "From a summary that may not cover the whole run."
STEPS_MISSING = "Steps may be missing from the output, so it may have used more."

CPU_SAMPLED = "The mean over the run, of all its processes. Busy waiting counts as use."
CPU_ACCOUNTED = "The mean over the run, of what Slurm started. Busy waiting counts as use."
CPU_OF_ITS_CPUS = "The mean over the run, of all that ran on its CPUs. Busy waiting counts as use."
CPU_IN_USER_MODE = "The mean over the run, in user mode only: it leaves out time in the kernel."
CPU_BELOW_THE_LOAD = "At least this: only user mode was measured, and the load was far higher."
CPU_KILLED = "At least this: Slurm loses the CPU time of processes that were killed with their step."
CPU_STATE_UNKNOWN = "At least this: it leaves out any step that still ran, or was killed."
CPU_UNDATED = "So far. sstat gives no time, so it is taken to be of the same moment as the run time."
CPU_OVERFULL = "More than its CPUs can give: it ran on others too, or Slurm miscounted."

MEMORY_SAMPLED = "Each node's peak without page cache, summed."
MEMORY_JOBSTATS = "Each node's highest sample, summed. It leaves out page cache, and can miss brief spikes."
MEMORY_OF_NODES = "Each node's highest sample, summed. It counts the operating system, and can miss spikes."
MEMORY_SOURCES_DIFFER = "Another source saw more than these samples: a brief spike, or page cache."
MEMORY_ONE_TASK = "Slurm's highest sample. It can include page cache, and miss brief spikes."
MEMORY_SUMMED = "A sum of peaks that may not have coincided. It can include page cache."
MEMORY_TASKS_ASSUMED = "The largest task's peak for every task. Their number is not given, so it is assumed."
MEMORY_LARGEST_TASK = "Only the largest task's peak is known. Other tasks may have held as much."
MEMORY_MEAN_ONLY = "From the mean of its tasks: their highest peak is not given."
MEMORY_STEPS_UNTIMED = "Its fullest step. Steps without start and end times may also have overlapped."
MEMORY_STEP_UNSAMPLED = "Slurm has no figure for some of its steps, so it may have used more."
MEMORY_SEFF_STEP = "seff's figure is of one step. Other steps may have added to it."
MEMORY_SEFF_BOUND = "seff's figure for one step: a sum of its tasks' peaks, which may not have coincided."
MEMORY_OTHER_NODES = "Slurm misses ranks that were started over ssh."
MEMORY_RAN_OUT = "It ran out of memory, so it needed more than any sample shows."

GPU_ACCOUNTED = "At most this on average: Slurm keeps each task's busiest sample, not its mean."
GPU_LATEST_SAMPLE = "Only the latest sample of a running step."
GPU_ZERO = "No sample found it busy, though it held memory. A MIG instance also reads 0."
GPU_SAMPLED = "The share of time in which any kernel ran, however small."
GPU_PART_OF_RUN = "Sampled for only part of the job."
GPU_MEMORY = "Summed over its GPUs. Frameworks often reserve more than they need."

DISK = "Includes cached reads and network file systems."
ENERGY = "Of its whole nodes, including any other job that shared them."


def part_of_the_run(job: Job) -> str:
    return SO_FAR if job.is_active else SAMPLES_PARTIAL


def other_nodes(job: Job) -> str:
    if job.nodes:
        return "At least this: Slurm misses ranks that were started over ssh."
    return "At least this: if it had several nodes, Slurm misses ranks started over ssh."
