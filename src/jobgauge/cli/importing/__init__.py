"""`jobgauge import` of ClusterCockpit's data."""
