"""Shell text for targets whose output varies."""

# The host's count of page faults grows with every run, and no pin reaches it.
COUNT = "$(awk '$1 == \"pgfault\" {print $2}' /proc/vmstat)"
