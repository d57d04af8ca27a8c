# shellcheck shell=bash
# Sourced, from the project's root.

# make_sysroot ARCHITECTURE FOLDER PACKAGE...: unpacks Debian's packages for another processor, with all
# that they need. apt keeps its state in FOLDER, so this needs no root and leaves the machine's packages alone.
make_sysroot() {
  local architecture=$1 folder=$2 package link
  shift 2
  [[ $(cat "$folder/.complete" 2>/dev/null) == "$*" ]] && return
  say "Unpacking Debian's $architecture libraries into $folder"
  rm -rf "$folder"
  mkdir -p "$folder"/.apt/{lists,archives}/partial
  touch "$folder/.apt/status"
  cat >"$folder/.apt/config" <<END
APT { Architecture "$architecture"; Architectures "$architecture"; };
Dir { State "$folder/.apt"; State::status "$folder/.apt/status"; Cache "$folder/.apt"; };
#clear APT::Update;
END
  apt-get -qq --config-file "$folder/.apt/config" update
  apt-get -qq --config-file "$folder/.apt/config" install --download-only --no-install-recommends "$@"
  for package in "$folder"/.apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$folder"
    dpkg-deb --control "$package" "${package%.deb}"
  done
  # From these, dpkg-shlibdeps learns which packages a program needs.
  mkdir "$folder/DEBIAN"
  cat "$folder"/.apt/archives/*/symbols >"$folder/DEBIAN/symbols"
  cat "$folder"/.apt/archives/*/shlibs >"$folder/DEBIAN/shlibs"
  rm -rf "$folder/.apt"

  # An absolute link would lead out of the folder, to this machine's own libraries.
  find "$folder" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
    ln --symbolic --relative --force --no-dereference "$folder$(readlink "$link")" "$link"
  done
  echo "$*" >"$folder/.complete"
}
