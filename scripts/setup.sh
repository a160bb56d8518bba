#!/usr/bin/env bash
# Makes .venv with the dependencies (and the extras named in $1), and builds the package there with colcon.
set -eo pipefail
cd "$(dirname "$0")/.."
extras=${1:+[$1]}
venv=$PWD/.venv

if [ ! -e "$venv/ros-source" ]; then
  if [ -n "$ROS_DISTRO" ]; then
    # rclpy is built for the Python of its ROS 2, whatever .python-version says.
    PYENV_VERSION=system python3 -m venv --clear --system-site-packages "$venv"
    echo "${AMENT_PREFIX_PATH##*:}" > "$venv/ros-source"
  else
    "$(command -v "python$(cat .python-version)" || echo python3)" -m venv --clear "$venv"
    echo wheels > "$venv/ros-source"
  fi
elif [ -n "$ROS_DISTRO" ] && [ "$(cat "$venv/ros-source")" = wheels ]; then
  echo "ROS 2 $ROS_DISTRO is sourced, but .venv was made without it: run 'make clean' first." >&2
  exit 1
fi

installed=$venv/installed$extras
if [ ! "$installed" -nt pyproject.toml ] || [ ! "$installed" -nt scripts/ros-wheels.txt ]; then
  echo "Installing dependencies into .venv"
  if [ "$(cat "$venv/ros-source")" = wheels ]; then
    "$venv/bin/python" -m pip install --quiet --no-compile --editable ".$extras" --requirement scripts/ros-wheels.txt
    # The wheels name the include folders of the machine that built them.
    includes=$("$venv/bin/python" -c 'import numpy, sysconfig; print(sysconfig.get_path("include"), numpy.get_include(), sep=";")')
    sed -i "s|\"/opt/python/[^\"]*\"|\"$includes\"|" "$venv"/share/*/cmake/*rosidl_generator_pyExport.cmake
  else
    "$venv/bin/python" -m pip install --quiet --no-compile --editable ".$extras"
  fi
  touch "$installed"
fi

echo "Building the package"
# CMake refuses include folders (here NumPy's, in .venv) below the source folder, so it is given a folder of links.
mkdir -p "$venv/workspace/src/attr_perception"
ln -sf "$PWD"/{CMakeLists.txt,package.xml,attr_perception,config,launch,msg,scripts,training} "$venv/workspace/src/attr_perception"
source scripts/env.sh
cd "$venv/workspace"
colcon build --symlink-install --cmake-args -DPython3_EXECUTABLE="$venv/bin/python" > build.log 2>&1 ||
  { cat build.log; exit 1; }
