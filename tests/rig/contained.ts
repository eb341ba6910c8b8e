const NAMESPACES = ['--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];

const INIT = [
  // Whoever runs the tests is root in them, and root's folder for long socket paths may be another user's already.
  '[ ! -d /tmp/odctl-0 ] || mount -t tmpfs tmpfs /tmp/odctl-0 || exit',
  // As process 1, the shell reaps orphans while it waits.
  '"$@"; exit $?',
].join('\n');

/** The arguments that run `command` in mount and process namespaces of its own, so that no mount or process outlives it. */
export function contained(command: string[]): [string, ...string[]] {
  return ['unshare', ...NAMESPACES, 'sh', '-c', INIT, 'init', ...command];
}
