import { createHash } from 'node:crypto';
import { constants, inflateSync } from 'node:zlib';

const OP = {
  memoryEnd: 0x06,
  sync: 0x08,
  writeRegister: 0x09,
  readRegister: 0x0a,
  deflateBegin: 0x10,
  deflateData: 0x11,
  md5: 0x13,
  securityInfo: 0x14,
  eraseRegion: 0xd1,
  readFlash: 0xd2,
};
const REGISTER = { macLow: 0x60007044, macHigh: 0x60007048, spiData: 0x60002058, bootOption: 0x6000812c };
const SLIP_END = 0xc0;
const SECTOR_BYTES = 4096;

export interface LoaderEvents {
  send(bytes: Buffer): void;
  /** esptool has the chip's attention. */
  entered(): void;
  /** A pty has no reset line, but esptool clears a boot option right before it pulls that line. */
  restarted(): void;
}

/** The serial protocol of an ESP32-S3's ROM and of esptool's stub, as far as esptool uses it, over a flash in memory. */
export class RomLoader {
  readonly flash: Buffer;
  chipId = 9;
  /** What is written at this offset gets a wrong bit. */
  wornAt: number | null = null;
  /** It stops answering at the first block of a write. */
  hangsOnWrite = false;
  isHung = false;
  #unread = Buffer.alloc(0);
  #write = { offset: 0, deflated: [] as Buffer[] };

  constructor(
    private readonly mac: string,
    flashMegabytes: number,
    private readonly events: LoaderEvents,
  ) {
    this.flash = Buffer.alloc(flashMegabytes * 1024 * 1024, 0xff);
  }

  receive(bytes: Buffer): void {
    this.#unread = Buffer.concat([this.#unread, bytes]);
    for (let end = this.#unread.indexOf(SLIP_END); end >= 0; end = this.#unread.indexOf(SLIP_END)) {
      const escaped = this.#unread.toString('latin1', 0, end);
      const packet = Buffer.from(escaped.replaceAll('\xdb\xdc', '\xc0').replaceAll('\xdb\xdd', '\xdb'), 'latin1');
      this.#unread = this.#unread.subarray(end + 1);
      const isCommand = packet.length >= 8 && packet[0] === 0 && packet.readUInt16LE(2) === packet.length - 8;
      if (isCommand) this.#obey(packet.readUInt8(1), packet.subarray(8));
    }
  }

  #obey(op: number, data: Buffer): void {
    const word = (index: number): number => data.readUInt32LE(4 * index);
    const range = (): Buffer => this.flash.subarray(word(0), word(0) + word(1));
    const md5 = (): Buffer => createHash('md5').update(range()).digest();
    if (op === OP.deflateData && this.hangsOnWrite) this.isHung = true;
    if (this.isHung) return;

    switch (op) {
      case OP.sync:
        this.events.entered();
        // The ROM answers eight times, and its value tells it from a stub that is already running.
        for (let count = 0; count < 8; count++) this.#reply(op, 0x20120707);
        break;
      case OP.readRegister:
        this.#reply(op, this.#register(word(0)));
        break;
      case OP.writeRegister:
        this.#reply(op);
        if (word(0) === REGISTER.bootOption) this.events.restarted();
        break;
      case OP.securityInfo:
        this.#reply(op, 0, Buffer.alloc(20).fill(this.chipId, 12, 13));
        break;
      case OP.memoryEnd:
        this.#reply(op);
        this.#send(Buffer.from('OHAI'));
        break;
      case OP.deflateBegin:
        this.#write = { offset: word(3), deflated: [] };
        this.flash.fill(0xff, word(3), word(3) + Math.ceil(word(0) / SECTOR_BYTES) * SECTOR_BYTES);
        this.#reply(op);
        break;
      case OP.deflateData:
        this.#program(data.subarray(16));
        this.#reply(op);
        break;
      case OP.md5:
        this.#reply(op, 0, md5());
        break;
      case OP.eraseRegion:
        range().fill(0xff);
        this.#reply(op);
        break;
      case OP.readFlash:
        if (word(1) > SECTOR_BYTES) throw new Error('the scripted loader reads one sector at most');
        this.#reply(op);
        this.#send(range());
        this.#send(md5());
        break;
      default:
        this.#reply(op);
    }
  }

  #program(block: Buffer): void {
    const { offset, deflated } = this.#write;
    deflated.push(block);
    inflateSync(Buffer.concat(deflated), { finishFlush: constants.Z_SYNC_FLUSH }).copy(this.flash, offset);
    if (this.wornAt !== null) this.flash.writeUInt8(this.flash.readUInt8(this.wornAt) ^ 1, this.wornAt);
  }

  /** All others read as zero, which for the fuses means no secure boot and no encryption. */
  #register(address: number): number {
    const mac = Buffer.from(this.mac.replaceAll(':', ''), 'hex');
    const flashId = 0x40c8 | (Math.log2(this.flash.length) << 16);
    const values = {
      [REGISTER.macLow]: mac.readUInt32BE(2),
      [REGISTER.macHigh]: mac.readUInt16BE(0),
      [REGISTER.spiData]: flashId,
    };
    return values[address] ?? 0;
  }

  #reply(op: number, value = 0, data: Buffer = Buffer.alloc(0)): void {
    const success = Buffer.alloc(2);
    const header = Buffer.from([1, op, 0, 0, 0, 0, 0, 0]);
    header.writeUInt16LE(data.length + success.length, 2);
    header.writeUInt32LE(value, 4);
    this.#send(Buffer.concat([header, data, success]));
  }

  #send(packet: Buffer): void {
    const escaped = packet.toString('latin1').replaceAll('\xdb', '\xdb\xdd').replaceAll('\xc0', '\xdb\xdc');
    this.events.send(Buffer.from(`\xc0${escaped}\xc0`, 'latin1'));
  }
}
