# Starts the manager again as soon as a live update has killed it.
while true; do
	/manager "$@" &
	echo $! >/manager.pid
	wait
done
