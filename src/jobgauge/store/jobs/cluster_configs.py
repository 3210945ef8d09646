"""The cluster.json of each imported archive, as it came: its thresholds and peak rates are nowhere else."""

from sqlalchemy import Connection, delete, insert, select

from jobgauge.store.schema.state_tables import cluster_configs


def put_cluster_config(connection: Connection, name: str, config: str) -> None:
    connection.execute(delete(cluster_configs).where(cluster_configs.c.name == name))
    connection.execute(insert(cluster_configs).values(name=name, config=config))


def read_cluster_configs(connection: Connection) -> dict[str, str]:
    """JSON text of any version, by the cluster's name."""
    return {row.name: row.config for row in connection.execute(select(cluster_configs))}
