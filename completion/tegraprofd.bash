# shellcheck shell=bash
# Completion of tegraprofd(8).

_tegraprofd() {
  local cur prev
  _init_completion -n : || return
  case $prev in
    --config) _filedir ;;
    --root | --runtime-dir | --state-dir) _filedir -d ;;
    --listen) ;;
    *)
      mapfile -t COMPREPLY < <(compgen -W '--config --help --insecure --listen --restore --root
        --runtime-dir --state-dir --version' -- "$cur")
      ;;
  esac
}

complete -F _tegraprofd tegraprofd
