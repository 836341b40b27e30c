#compdef awf
_awf() {
	local line word
	local -a described unfinished plain
	for line in ${(f)"$(${words[1]} completion zsh -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"}; do
		word=${line%%$'\t'*}
		case $word in
		'<files>') _files ;;
		*[:/]) unfinished+=("$word") ;;
		"${line%$'\t'}") plain+=("$word") ;;
		*) described+=("${word//:/\\:}:${line#*$'\t'}") ;;
		esac
	done
	compadd -S '' -a unfinished
	compadd -a plain
	_describe awf described
	(( compstate[nmatches] ))
}
if [[ $funcstack[1] == _awf ]]; then _awf "$@"; else compdef _awf awf; fi
