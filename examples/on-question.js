import { json } from 'node:stream/consumers';
import { connect } from 'nats';

const { url, user, password } = await json(process.stdin);
const bus = await connect({ servers: url, user, pass: password, maxReconnectAttempts: -1 });
const asked = bus.subscribe('od.evt.*.session.*.question.asked');
await bus.flush().then(() => console.log('Listening for questions.'));
for await (const message of asked)
  for (const { text, options } of message.json().data.questions)
    console.log(`${message.json().subject} asks: ${text} (${options.join(' / ')})`);
