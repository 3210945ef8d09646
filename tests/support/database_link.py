"""Which PostgreSQL database stands for a data folder. Apart from `stores`, which is slow to import."""


def link(folder, url):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "postgresql-url").write_text(url)


def database_setting(folder):
    """The variable with which another process finds the store that a test opened in this folder."""
    file = folder / "postgresql-url"
    return {"JOBGAUGE_DATABASE": file.read_text()} if file.exists() else {}
