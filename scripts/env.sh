# `source scripts/env.sh` gives a bash shell with ROS 2, the built package and the command line.
_venv="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.venv"
if [ ! -e "$_venv/ros-source" ]; then
  echo "Run 'make setup' or 'make demo' first." >&2
  return 1
fi

if [ "$(cat "$_venv/ros-source")" = wheels ]; then
  export AMENT_PREFIX_PATH="$_venv" CMAKE_PREFIX_PATH="$_venv"
  # Inherited from another environment's Python, this would keep the wheels from finding their libraries.
  unset _ROS_WHEELS_BOOTSTRAP_COMPLETE
elif [ -z "${ROS_DISTRO:-}" ]; then
  source "$(cat "$_venv/ros-source")/setup.bash"
fi
source "$_venv/bin/activate"
if [ -e "$_venv/workspace/install/local_setup.bash" ]; then
  source "$_venv/workspace/install/local_setup.bash"
fi
unset _venv
