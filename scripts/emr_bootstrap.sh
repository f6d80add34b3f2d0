#!/usr/bin/env bash
# Give an EMR 7 node a Python 3.11 with what tasks import. conf/emr.conf runs this on each node.
# The mrpca packages are not installed here: they travel with each job.
set -euo pipefail

command -v python3.11 > /dev/null || sudo dnf install -y python3.11
sudo python3.11 -m venv /opt/mrpca
sudo /opt/mrpca/bin/pip install --quiet numpy scipy pyarrow threadpoolctl mrjob==0.7.4
