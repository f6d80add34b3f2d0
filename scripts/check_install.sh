#!/usr/bin/env bash
# Install the last commit outside the checkout, from a wheel and from a git URL, and use it: a fit on both runners
# with no extra, and then the manual's walk-throughs with the extra `all`.
#
#   check_install.sh PYTHON...
set -euo pipefail

checkout=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$checkout/sample_data/customers.csv" .

for python in "$@"; do
  "$python" -m venv --clear env
  env/bin/pip wheel --quiet --no-deps --wheel-dir wheels "git+file://$checkout"
  for source in wheels/mrpca-*.whl "git+file://$checkout"; do
    env/bin/pip install --quiet "$source"
    for runner in inline local; do
      env/bin/mrpca fit -r "$runner" customers.csv -o "$runner.npz" > "$runner.txt"
    done
    grep -q PC1 inline.txt
    cmp inline.txt local.txt
    echo "$(env/bin/python --version), ${source%%[/:]*}: both runners agree"
    env/bin/pip uninstall --quiet --yes mrpca
  done
  # An older pip takes extras only on a URL that has a host.
  for source in "$(echo wheels/mrpca-*.whl)[all]" "mrpca[all] @ git+file://localhost$checkout"; do
    env/bin/pip install --quiet "$source"
    for page in "$checkout"/docs/guides/*.md; do
      rm -rf guide && mkdir guide && cp -r "$checkout/sample_data" guide
      sed -n '/^```sh$/,/^```$/{/^```/!p}' "$page" > guide/commands
      (cd guide && PATH="$work/env/bin:$PATH" sh -e commands > log 2>&1) || { cat guide/log; exit 1; }
    done
    echo "${source%%[/:]*}: the walk-throughs run"
    env/bin/pip uninstall --quiet --yes mrpca
  done
done
