# shellcheck shell=bash
# Installs what the scripts need. Source it, then call `install_packages build`, naming lists in scripts/packages.

redoubt_lists=$(cd "$(dirname "${BASH_SOURCE[0]}")/../packages" && pwd)
redoubt_cache=${XDG_CACHE_HOME:-$HOME/.cache}/redoubt
PATH=$PATH:/usr/sbin:/sbin:$redoubt_cache/servers/usr/bin:$redoubt_cache/servers/usr/sbin

is_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    echo "Cannot install packages: sudo is missing. As root, run: $*" >&2
    return 1
  fi
}

# Prints the packages of the named lists that are not known to be present.
missing_packages() {
  local list package command installed=""
  if is_debian_12; then
    installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n')
  fi
  for list; do
    while read -r package command; do
      if [[ -z $package || $package == \#* ]]; then continue; fi
      if [[ -n $command ]] && command -v "$command" >/dev/null; then continue; fi
      [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || echo "$package"
    done <"$redoubt_lists/$list.txt"
  done
}

name_for_other_systems() {
  echo "This is not Debian 12, so nothing is installed for you. Make sure that you have your system's equivalents of:"
  echo "$*" | fold -s -w 100 | sed 's/^/  /'
}

install_packages() {
  local missing
  mapfile -t missing < <(missing_packages "$@")
  if ((${#missing[@]} == 0)); then return; fi
  if ! is_debian_12; then
    name_for_other_systems "${missing[@]}"
    return
  fi
  echo "Installing Debian packages: ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends --no-remove "${missing[@]}"
}

unpack_servers() {
  local missing downloads archive
  mapfile -t missing < <(missing_packages servers)
  if ((${#missing[@]} == 0)); then return; fi
  if ! is_debian_12; then
    name_for_other_systems "${missing[@]}"
    return
  fi
  echo "Unpacking into $redoubt_cache/servers: ${missing[*]}"
  as_root apt-get update -qq
  downloads=$(mktemp -d)
  (cd "$downloads" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "${missing[@]}")
  mkdir -p "$redoubt_cache/servers"
  for archive in "$downloads"/*.deb; do dpkg-deb --extract "$archive" "$redoubt_cache/servers"; done
  rm -r "$downloads"
}

# Usage: install_peer FOLDER PROGRAM PACKAGE...
install_peer() {
  local prefix=$redoubt_cache/peers/$1 program=$2
  shift 2
  if [[ -x $prefix/bin/$program ]]; then return; fi
  if ! command -v micromamba >/dev/null; then
    echo "No micromamba to fetch $1 with: the tests that need it will be skipped."
    return
  fi
  echo "Installing from conda-forge into $prefix: $*"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  if [[ ! -x $prefix/bin/$program ]]; then
    echo "micromamba did not install $prefix/bin/$program." >&2
    return 1
  fi
}

install_peers() {
  install_peer redis redis-server redis-server=8.8
  install_peer valkey valkey-server valkey-server=9.1
  install_peer kubernetes kube-apiserver kubernetes-server=1.34 kubernetes-client=1.34
  install_peer minio minio minio-server=2025.01.20
  install_peer python jsonschema redis-py=7.4 python=3.12 jsonschema pytest pytest-timeout pytest-xdist psutil pyyaml
}

# Prints the build folder of a CMake preset.
build_folder() {
  if [[ $1 == release ]]; then echo build; else echo "build-$1"; fi
}
