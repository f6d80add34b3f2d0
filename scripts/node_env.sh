#!/usr/bin/env bash
# Pack a Python interpreter and the libraries that tasks import, for nodes that lack them.
#
#   node_env.sh OUT.tar.gz [PIP_ARGUMENT...]
#
# Give mrjob `upload_archives: [OUT.tar.gz#env]` and `python_bin: env/bin/python`. The mrpca
# packages are not inside: they travel with each job.
#
# Nodes need no Python: only Linux on the same architecture, with a glibc at least as new as this
# machine's. The interpreter is a copy of $PYTHON (default python3), which must be 3.10 or later
# and have pip. Further arguments go to `pip install`, to pin a version or add a package.
set -euo pipefail

[[ ${1-} == *.tar.gz ]] || { sed -n '2,/^set /s/^# \?//p' "$0" >&2; exit 2; }
out=$1
shift

python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
ask() { "$python" -c "import os, sys, sysconfig; print($1)"; }
version=$(ask 'sysconfig.get_python_version()')
stdlib=$(ask 'sysconfig.get_path("stdlib")')

env=$(mktemp -d)
trap 'rm -rf "$env" "$out.part"' EXIT
lib=$env/$(ask sys.platlibdir)/python$version
mkdir -p "$env/bin" "$env/lib" "$lib" "$env/stdlib" "$(dirname "$out")"

# The interpreter, its standard library, and the packages.
cp "$(ask 'os.path.realpath(sys._base_executable)')" "$env/bin/python$version"
cp -RL "$stdlib/lib-dynload" "$lib"
tar -C "$stdlib" -ch --exclude={__pycache__,'*-packages','config-*',lib-dynload,sitecustomize.py} \
  --exclude={test,tests,ensurepip,idlelib,lib2to3,pydoc_data,tkinter,turtledemo} . | tar -C "$env/stdlib" -x
"$python" -m pip install --quiet --no-compile --no-warn-conflicts --root-user-action ignore --target "$lib" \
  numpy scipy pyarrow hdfs-native threadpoolctl mrjob==0.7.4 \
  'standard-distutils; python_version >= "3.12"' 'standard-pipes; python_version >= "3.13"' "$@"

# YARN's time to unpack grows with the number of files. Drop what no task uses, keep bytecode
# in place of source, and zip the standard library.
find "$lib" -type d -name tests -prune -exec rm -r {} +
find "$lib" -type f -regex '.*\.\(pyi\|pyx\|pxd\|pxi\|h\|c\|cc\|a\)' -delete
rm -rf "${lib:?}"/{bin,pyarrow/*flight*,mrjob/examples,lib-dynload/{_tkinter,_test}*}
"$python" -W ignore -m compileall -q -b -j 0 -s "$env" "$lib" "$env/stdlib"
find "$env" -name '*.py' -delete -o -type d -empty -delete
(cd "$env/stdlib" && "$python" -m zipfile -c "$lib/../python${version/./}.zip" ./*)
mv "$env/stdlib/os.pyc" "$lib"  # Python finds its home by looking for this file.
rm -r "$env/stdlib"

# The shared libraries that all this takes from the machine, except glibc's own.
{
  ldd "$python"
  find "$stdlib/lib-dynload" "$lib" -name '*.so*' ! -name '_tkinter*' -exec ldd {} + 2> /dev/null || true
} | sed -n 's|.* => \(/.*\) (0x.*|\1|p' | sort -u | grep -vF "$env/" |
  grep -vE '/(ld-linux.*|lib(c|m|mvec|dl|rt|util|pthread|resolv))\.so' |
  while read -r library; do cp -Lf "$library" "$env/lib"; done

cat > "$env/bin/python" << EOF
#!/bin/sh
env=\$(dirname "\$(dirname "\$(readlink -f "\$0")")")
export LD_LIBRARY_PATH="\$env/lib\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}"
exec "\$env/bin/python$version" -s "\$@"
EOF
chmod +x "$env/bin/python"
chmod -R a+rX "$env"

env -i "$env/bin/python" -I -W ignore -c \
  'import hdfs_native, mrjob.job, pyarrow.csv, pyarrow.parquet, scipy.linalg, threadpoolctl'
tar -C "$env" --owner=0 --group=0 -czf "$out.part" .
mv "$out.part" "$out"
