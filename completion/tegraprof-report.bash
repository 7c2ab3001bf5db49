# shellcheck shell=bash
# Completion of tegraprof-report(1).

_tegraprof_report() {
  local cur prev words cword choices=--help
  _init_completion || return
  if [[ $prev == --output ]]; then
    _filedir -d
  elif [[ $prev == --formats ]]; then
    local last=${cur##*,}
    mapfile -t COMPREPLY < <(compgen -P "${cur%"$last"}" -W 'sqlite perfetto json' -- "$last")
  elif ((cword > 1)) && [[ $cur != -* ]]; then
    _filedir tgp
  else
    case $cword:${words[1]} in
      1:*) choices+=' --version export summary' ;;
      *:summary) choices+=' --json' ;;
      *:export) choices+=' --force --formats --output' ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
  fi
}

complete -F _tegraprof_report tegraprof-report
