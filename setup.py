"""Which folder installs as which package. Everything else is in pyproject.toml."""

from setuptools import find_packages, setup

setup(
    packages=[
        *find_packages(include=["qa_engine", "qa_engine.*"]),
        "poolqa",
        *(f"poolqa.{name}" for name in find_packages("plugin")),
        "poolqa.icons",
        "pmg_tk.startup.poolqa_autoload",
    ],
    package_dir={
        "qa_engine": "qa_engine",
        "poolqa": "plugin",
        "poolqa.icons": "icons",
        "pmg_tk.startup.poolqa_autoload": "distribution/autoload",
    },
    package_data={"qa_engine": ["parameters/*"], "poolqa.icons": ["*.svg"]},
)
