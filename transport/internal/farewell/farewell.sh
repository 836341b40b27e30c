#!/bin/sh
# Waits on standard input. A line dismisses it. If the input ends without one, it runs
# COMMAND, and again after a growing pause for as long as that fails for want of a link.
#
#   usage: sh -c SCRIPT awf-guard SECONDS COMMAND...
#
# A refused login is not repeated, since servers ban an address for that.

read -r _ && exit
left=$1
pause=1
shift
until said=$("$@" 2>&1 </dev/null); do
	case $said in
	*"connect to host"*) ;; # A VPN's firewall gives any reason here, even "Permission denied".
	*"timed out"* | *unreachable* | *"No route"* | *"Could not resolve"* | *"is down"*) ;;
	*"Permission denied"* | *"Host key"* | *"authentication failures"*) exit 1 ;;
	*"Connection refused"* | *"Connection closed"* | *"Connection reset"* | *"Broken pipe"* | *"not responding"*) ;;
	*"closed by remote host"* | *"connection abort"* | *"banner exchange"* | *"exchange_identification"*) ;;
	*) exit 1 ;;
	esac
	left=$((left - pause))
	[ "$left" -gt 0 ] || exit 1
	sleep "$pause"
	# The pause stays short for the first minutes, when the link is likeliest to return.
	pause=$((pause < 30 ? pause + 1 : 30))
done
