#!/usr/bin/env bash
# image.sh IMAGE python|helm|ansible [PROGRAM PLUGIN_DIR] makes an image from Debian's files, in an empty working directory.
set -euo pipefail
image=$1 kind=$2
changes=(--change 'ENV PATH=/usr/local/bin:/usr/bin:/bin')
packages=/usr/lib/python3/dist-packages
mkdir -p etc usr/local/bin usr/bin usr/lib usr/lib64 tmp
chmod 1777 tmp
chmod 755 .
ln -s usr/bin usr/lib usr/lib64 .

# add FILE... copies programs and modules, with the libraries that they need.
add() {
  local file
  for file in "$@" $({ ldd "$@" 2>/dev/null || true; } | grep -o '/[^ :]* (' | cut -d' ' -f1 | sort -u); do
    [[ -e .$file ]] || install -D "$file" ".$file"
  done
}

if [[ $kind != helm ]]; then
  library=$(/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))')
  leave_out=(--exclude=ansible_collections --exclude=ansible_test --exclude='config-3*' --exclude="${library#/}/test")
  [[ $kind == ansible ]] || leave_out+=(--exclude='ansible*')
  tar -C / -c "${leave_out[@]}" "${library#/}" "${packages#/}" | tar -x
  mapfile -t modules < <(find "$library/lib-dynload" "$packages/yaml" -name '*.so')
  add /usr/bin/python3 "${modules[@]}"
fi

if [[ $kind == ansible ]]; then
  add /usr/bin/{sh,env,echo,mkdir,chmod,rm,sleep,uname,ansible,ansible-galaxy,ansible-playbook,ansible-runner}
  mkdir -p opt/ansible/.ansible/collections/ansible_collections usr/lib/locale etc/ansible
  cp -r "$packages/ansible_collections/kubernetes" opt/ansible/.ansible/collections/ansible_collections
  cp -r /usr/lib/locale/C.utf8 usr/lib/locale
  printf '[defaults]\nroles_path = /opt/ansible/roles\n' >etc/ansible/ansible.cfg
  # The published image has a plugin that sends the operator its events.
  cp -r "$4"/. ".$packages"
  chmod -R a+rX ".$packages"
  changes+=(--change 'ENV LANG=C.UTF-8')
fi

if [[ $kind != python ]]; then
  install "$3" "usr/local/bin/$kind-operator"
  mkdir -p "opt/$kind"
  echo "$kind:x:1001:0::/opt/$kind:/sbin/nologin" >etc/passwd
  changes+=(--change "ENV HOME=/opt/$kind" --change "WORKDIR /opt/$kind" --change 'USER 1001'
    --change "ENTRYPOINT [\"/usr/local/bin/$kind-operator\", \"run\", \"--watches-file=./watches.yaml\"]")
fi

tar -c --owner=1001 --group=0 . | docker import "${changes[@]}" - "$image"
