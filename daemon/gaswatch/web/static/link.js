// The connection to the dashboard's server.

// The server speaks every second, so a connection that hangs is noticed as well as one that closes.
const SILENCE_MS = 3500;
const RETRY_MS = 1000;
const CONNECT_MS = 10000;
const ANSWER_MS = 60000;

/** Calls `onUpdate(update, isFirst)` and `onLost()`. Returns a function to choose the detector. */
export function stayConnected(onUpdate, onLost) {
  let socket = null;
  let shown = "";
  let heardAt = 0;
  let patience = 0;
  // The wall clock, because the other one stops while a phone sleeps. It may also step back.
  const isOverdue = () => Math.abs(Date.now() - heardAt) > patience;

  function connect() {
    let isFirst = true;
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/live`);
    [heardAt, patience] = [Date.now(), CONNECT_MS];
    socket.onopen = () => socket.send(shown);
    socket.onclose = giveUp;
    socket.onmessage = ({ data }) => {
      // After a phone's sleep, what waited in the socket may be hours old.
      if (isOverdue()) return giveUp();
      [heardAt, patience] = [Date.now(), SILENCE_MS];
      onUpdate(JSON.parse(data), isFirst);
      isFirst = false;
    };
  }

  function giveUp() {
    socket.onopen = socket.onclose = socket.onmessage = null;
    socket.close();
    socket = null;
    onLost();
    setTimeout(connect, RETRY_MS);
    // A WebSocket does not tell why it was refused, and the password may have changed.
    fetch("/api/live", { method: "HEAD", signal: AbortSignal.timeout(SILENCE_MS) }).then(
      (response) => response.status === 401 && location.reload(),
      () => {},
    );
  }

  const check = () => socket && isOverdue() && giveUp();
  setInterval(check, 250);
  document.addEventListener("visibilitychange", check);
  connect();
  return (name) => {
    shown = name;
    if (socket?.readyState === WebSocket.OPEN) socket.send(name);
  };
}

/** Resolves to the answer with `ok` added. A failure has a `message`. */
export async function post(path, body) {
  try {
    const response = await fetch(`/api/${path}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(ANSWER_MS),
    });
    return { ...(await response.json()), ok: response.ok };
  } catch {
    return { ok: false, message: "The dashboard did not answer." };
  }
}

/** Sends a command, and shows the detector's answer in `reply`. */
export async function command(order, reply) {
  const show = (tone, text) => {
    reply.dataset.tone = tone;
    reply.textContent = text;
    reply.hidden = false;
  };
  show("note", "Asking the detector…");
  const { ok, message } = await post("command", order);
  show(ok ? "clear" : "fault", `${ok ? "Done" : "Not done"}. ${message}`);
}
