-- SPDX-License-Identifier: GPL-2.0
--
-- A Wireshark dissector for rdg. Documentation/capture.rst says how to use it,
-- and Documentation/protocol.rst explains the format.
--
-- It reads the few RoCE and iWARP headers that it needs from the bytes. Field
-- extractors would slow down every capture, and can be empty in a first pass.
-- It runs on Lua 5.2 to 5.4, which share no bit operators or string.unpack().

local rdg = Proto("rdg", "Reliable Datagrams over RDMA")

rdg.prefs.port = Pref.uint("Service port", 18640, "The module's port, to which iWARP connects")
rdg.prefs.tcp_port = Pref.uint("TCP port", 18641, "The module's tcp_port")
rdg.prefs.guess = Pref.bool("Recognise RDMA links by their frames", true,
	"Decode links whose handshake was not captured")

local MAGIC = "RDG!"
local HELLO_STABLE, HEADER_LEN, RECORD_LEN = 8, 16, 20
local FRAME_MAX, DEPTH_MAX, DATAGRAM_MAX = 65536, 1024, 1048576
local CHUNK_LEN, OPERANDS_LEN, CHUNK_MAX = 32, 32, 262144
local STAND_IN, PROBE, TRANSFERS, KEYS, STAND_IN_UNIT = 1, 2, 4, 8, 256
local REQUEST, ACCEPTANCE, REJECTION, PROBE_REQUEST = 1, 2, 3, 4
local DATA, MORE, ABORT, YIELD, REFUSE, GRANT, OPTIONAL, RAILS = 1, 2, 3, 5, 16, 17, 128, 129
local CHUNK, RESULT, COOKIE = 33, 34, 130
local WRITE, ADD, SWAP = 2, 3, 4
local RDMA_WRITE, RDMA_READ, RDMA_RESPONSE = 1, 2, 3

local HELLOS = { "Request", "Acceptance", "Rejection", "Probe" }
local REJECTIONS = {
	[0] = "NONE", "VERSION", "MALFORMED", "MTU", "CROSSED", "STALE", "LIMIT", "RESOURCES",
	"PROBE", "RAIL",
}
local CAUSES = {
	[0] = "NONE", "COMPLETION", "QP_EVENT", "DISCONNECTED", "KEEPALIVE", "PROTOCOL", "RESET",
	"IDLE", "REPLACED", "DEVICE_REMOVED", "ADDRESS_MOVED", "SHUTDOWN", "NO_DEVICE", "NO_ROUTE",
	"CONNECT_TIMEOUT", "NO_LISTENER", "REJECTED_BY_PEER", "REJECTED_HERE", "CM_EVENT",
	"LOCAL_ERROR", "QP_STOPPED", "CONNECT_RESET", "PORT_DOWN", "MTU_CHANGED",
	"NEIGHBOUR_CHANGED", "SILENT", "BETTER_PATH", "NOT_ALLOWED", "TCP_ERROR", "REVOKED",
}
local RECORDS = {
	"DATA", "MORE", "ABORT", "RESUME", "YIELD", "REWIND",
	[16] = "REFUSE", [17] = "GRANT", [18] = "HALT", [32] = "BYE", [33] = "CHUNK",
	[34] = "RESULT", [129] = "RAILS", [130] = "COOKIE",
}
local REFUSALS = { "full", "unbound", "busy" }
local OPS = { [0] = "NONE", "READ", "WRITE", "ADD", "SWAP" }
local STATUSES = { [0] = "DONE", "NO_REGION", "RANGE", "RIGHTS", "CONTENDED" }
local COOKIE_USES = { [0] = "NONE", "GIVEN", "USED" }
local RDMA_OPS = { "WRITE", "READ", "READ response" }

local fields = {}

local function field(kind, name, ...)
	fields[name] = ProtoField[kind]("rdg." .. name, ...)
	return fields[name]
end

-- Each entry of a layout is an offset, a size and a field.
local HELLO = {
	{ 0, 4, field("string", "hello.magic", "Magic") },
	{ 4, 1, field("uint8", "hello.version_min", "Lowest version") },
	{ 5, 1, field("uint8", "hello.version_max", "Highest version") },
	{ 6, 1, field("uint8", "hello.lane", "Lane") },
	{ 7, 1, field("uint8", "hello.reject", "Rejection", base.DEC, REJECTIONS) },
	{ 8, 4, field("bool", "hello.stand_in", "Stand-in", 32, nil, STAND_IN) },
	{ 8, 4, field("bool", "hello.probe", "Probe", 32, nil, PROBE) },
	{ 8, 4, field("bool", "hello.transfers", "Transfers", 32, nil, TRANSFERS) },
	{ 8, 4, field("bool", "hello.keys", "Keys", 32, nil, KEYS) },
	{ 12, 4, field("uint32", "hello.frame_size", "Frame size") },
	{ 16, 2, field("uint16", "hello.depth", "Depth") },
	{ 18, 2, field("uint16", "hello.mtu", "MTU") },
	{ 20, 4, field("uint32", "hello.attempt", "Attempt") },
	{ 24, 8, field("uint64", "hello.instance", "Instance", base.HEX) },
	{ 32, 8, field("uint64", "hello.session", "Session", base.HEX) },
	{ 40, 4, field("uint32", "hello.last_link", "Last link") },
	{ 44, 2, field("uint16", "hello.last_cause", "Last cause", base.DEC, CAUSES) },
	{ 46, 2, field("uint16", "hello.last_detail", "Last detail") },
	{ 48, 4, field("uint32", "hello.from_token", "Dialler's token", base.HEX) },
	{ 52, 4, field("uint32", "hello.to_token", "Acceptor's token", base.HEX) },
}
local HEADER = {
	{ 0, 1, field("bool", "frame.ack_now", "Ack now", 8, nil, 1) },
	{ 0, 1, field("bool", "frame.backlog", "Backlog", 8, nil, 2) },
	{ 2, 2, field("uint16", "frame.credits", "Credits") },
	{ 4, 4, field("uint32", "frame.ack", "Ack") },
	{ 8, 8, field("uint64", "frame.floor", "Floor") },
}
local TYPE = { 0, 1, field("uint8", "record.type", "Type", base.DEC, RECORDS) }
local REFUSAL = { 1, 1, field("uint8", "record.refusal", "Refusal", base.DEC, REFUSALS) }
local ON_RAIL = { 1, 1, field("bool", "record.on_rail", "On a rail") }
local LEN = { 2, 2, field("uint16", "record.len", "Payload length") }
local PORT = { 4, 2, field("uint16", "record.port", "Destination port") }
local SPORT = { 6, 2, field("uint16", "record.sport", "Source port") }
local SIZE = { 8, 4, field("uint32", "record.size", "Size") }
local ID = { 12, 8, field("uint64", "record.id", "Id") }
local COOKIE_FIELD = field("uint64", "cookie", "Cookie", base.HEX)
local ATOMIC = {
	{ 6, 2, field("uint16", "chunk.slot", "Slot") },
	{ 12, 8, field("uint64", "chunk.id", "Datagram's id") },
	{ 52, 8, field("uint64", "chunk.value", "Value") },
	{ 60, 8, field("uint64", "chunk.mask", "Mask", base.HEX) },
	{ 68, 8, field("uint64", "chunk.compare", "Compare") },
	{ 76, 8, field("uint64", "chunk.compare_mask", "Compare mask", base.HEX) },
}
local RECORD_LAYOUTS = {
	DATA = { TYPE, LEN, PORT, SPORT, SIZE, ID }, MORE = { TYPE, LEN, PORT },
	ABORT = { TYPE, PORT }, RESUME = { TYPE, PORT }, YIELD = { TYPE, PORT, SIZE },
	REFUSE = { TYPE, REFUSAL, PORT, ID }, GRANT = { TYPE, PORT, SIZE },
	RAILS = { TYPE, ON_RAIL, LEN },
	CHUNK = {
		TYPE, { 1, 1, field("uint8", "chunk.op", "Operation", base.DEC, OPS) }, LEN,
		{ 8, 4, field("uint32", "chunk.len", "Length") },
		{ 20, 8, COOKIE_FIELD },
		{ 28, 8, field("uint64", "chunk.offset", "Offset") },
		{ 36, 4, field("uint32", "chunk.rest", "Rest of the transfer") },
		{ 40, 4, field("uint32", "chunk.key", "Key", base.HEX) },
		{ 44, 8, field("uint64", "chunk.address", "Address", base.HEX) },
	},
	RESULT = {
		TYPE, { 1, 1, field("uint8", "result.status", "Status", base.DEC, STATUSES) }, LEN,
		{ 12, 8, field("uint64", "result.value", "Value found") },
	},
	COOKIE = {
		TYPE, { 1, 1, field("uint8", "record.use", "Use", base.DEC, COOKIE_USES) },
		{ 12, 8, COOKIE_FIELD },
	},
}

field("uint8", "hello", "Handshake", base.DEC, HELLOS)
field("uint32", "frame.len", "Frame length")
field("framenum", "frame.first", "Begins in packet")
field("framenum", "frame.last", "Put together in packet")
field("none", "record", "Record")
field("ipv4", "record.rail", "Rail")
field("ipv6", "record.rail6", "Rail")
field("none", "datagram", "Datagram")
field("uint16", "datagram.sport", "Source port")
field("uint16", "datagram.port", "Destination port")
field("uint64", "datagram.id", "Id")
field("uint32", "datagram.len", "Length")
field("framenum", "datagram.first", "Its DATA record is in packet")
field("bytes", "datagram.data", "Data")
field("bytes", "chunk.data", "Data")
field("bytes", "result.data", "Data")
field("uint8", "rdma", "RDMA", base.DEC, RDMA_OPS)
field("uint32", "rdma.key", "Key", base.HEX)
field("uint64", "rdma.address", "Address", base.HEX)
field("uint32", "rdma.len", "Length")
field("bytes", "rdma.data", "Data")
rdg.fields = fields

local function problem(name, group, severity, text)
	return ProtoExpert.new("rdg." .. name, text, expert.group[group], expert.severity[severity])
end

local experts = {
	malformed = problem("malformed", "MALFORMED", "ERROR", "Not what a correct peer sends"),
	truncated = problem("truncated", "UNDECODED", "WARN", "Cut short by the capture"),
	gap = problem("gap", "SEQUENCE", "WARN", "What came before this is not in the capture"),
	resent = problem("resent", "SEQUENCE", "NOTE", "This packet was sent before"),
}
rdg.experts = experts

-- Bytes are Lua strings, with offsets from 0. What lies beyond them reads as 0.

local function number(bytes, at, size)
	local value = 0
	for i = at + 1, at + size do
		value = value * 256 + (bytes:byte(i) or 0)
	end
	return value
end

local function slice(bytes, at, size)
	return bytes:sub(at + 1, at + size)
end

local function has(flags, flag)
	return flags % (2 * flag) >= flag
end

local function bytes_of(tvb)
	return tvb:len() > 0 and tvb:raw() or ""
end

local function tvb_of(bytes, title)
	return ByteArray.new(bytes, true):tvb(title)
end

local function is_header(bytes, at)
	return #bytes >= at + HEADER_LEN and number(bytes, at + 2, 2) <= DEPTH_MAX and
		number(bytes, at + 8, 2) == 0 and number(bytes, at + 10, 6) > 0
end

-- Whether the header of a CHUNK or a RESULT is one that a correct peer can send on some link.
local function is_transfer(record)
	local kind, code = number(record, 0, 1), number(record, 1, 1)
	local len, size = number(record, 2, 2), number(record, 8, 4)

	if kind == RESULT then
		return STATUSES[code] ~= nil and (code == 0 or len == 0)
	elseif code == ADD or code == SWAP then
		return len == CHUNK_LEN + OPERANDS_LEN and size == 8
	end
	return OPS[code] ~= nil and size > 0 and size <= CHUNK_MAX and
		(len == CHUNK_LEN or code == WRITE and len == CHUNK_LEN + size)
end

-- Frames have no magic, so this asks for all that is known of one that starts with data,
-- or with a part of a transfer.
local function looks_like_frame(bytes)
	local record = slice(bytes, HEADER_LEN, RECORD_LEN)
	local kind, len, size = number(record, 0, 1), number(record, 2, 2), number(record, 8, 4)

	if not rdg.prefs.guess or #record < RECORD_LEN or not is_header(bytes, 0) or
	   number(bytes, 0, 1) > 3 or number(bytes, 1, 1) ~= 0 then
		return false
	elseif kind == CHUNK then
		return is_transfer(record) and number(record, 4, 2) == 0
	elseif kind == RESULT then
		return is_transfer(record) and slice(record, 4, 8) == ("\0"):rep(8)
	elseif number(record, 1, 1) ~= 0 then
		return false
	elseif kind == MORE then
		return len > 0 and slice(record, 6, 14) == ("\0"):rep(14)
	end
	local ahead = number(record, 14, 6) - number(bytes, 10, 6)
	return kind == DATA and len <= size and size <= DATAGRAM_MAX and
		number(record, 12, 2) == 0 and ahead >= 0 and ahead < 2 ^ 32
end

-- Iterates over the offset, type and payload length of each record with a whole header.
local function records(frame)
	local following = HEADER_LEN
	return function()
		local at = following
		if at + RECORD_LEN <= #frame then
			local len = number(frame, at + 2, 2)
			following = at + RECORD_LEN + len
			return at, number(frame, at, 1), len
		end
	end
end

--
-- Reassembly. Lua cannot reach Wireshark's, except for that of TCP streams.
--

local memos, queue_pairs, streams

function rdg.init()
	memos, queue_pairs, streams = {}, {}, {}
end

-- A chain is a list of pieces, last first. It never changes, so states can share it.
local function extend(chain, bytes, packet)
	return {
		before = chain, bytes = bytes, len = (chain and chain.len or 0) + #bytes,
		first = chain and chain.first or { packet = packet, bytes = bytes },
	}
end

local function join(chain)
	local count, pieces, link = 0, {}, chain
	while link do
		count, link = count + 1, link.before
	end
	for i = count, 1, -1 do
		pieces[i], chain = chain.bytes, chain.before
	end
	return table.concat(pieces)
end

-- Adds a frame's records to the open datagrams, whose chains start with the DATA record.
local function collect(state, packet)
	local frame, open = join(state.frame), {}

	for port, chain in pairs(state.open) do
		open[port] = chain
	end
	for at, kind, len in records(frame) do
		local port = number(frame, at + 4, 2)
		local chain

		if kind == DATA then
			chain = extend(nil, slice(frame, at, RECORD_LEN), packet)
		elseif kind == MORE then
			chain = open[port]
			state.problems[at] = not chain and experts.gap or nil
		end
		if kind == DATA or kind == MORE or kind == ABORT then
			open[port] = nil
		end
		if chain and at + RECORD_LEN + len <= #frame then
			local size = number(chain.first.bytes, 8, 4)

			chain = extend(chain, slice(frame, at + RECORD_LEN, len), packet)
			if size > DATAGRAM_MAX or chain.len > RECORD_LEN + size then
				state.problems[at] = experts.malformed
			elseif chain.len < RECORD_LEN + size then
				open[port] = chain
			elseif not state.found[at] then
				state.found[at], state.datagrams[at] = true, chain
			end
		end
	end
	state.open = open
end

-- Returns the state of one direction of a link after a piece of a frame. `before` is
-- the state after the previous piece, or nil if that is missing, and is left as it is.
-- `found` has the records whose datagrams an earlier copy of this piece has shown.
local function advance(before, piece, packet, found)
	local state = { open = {}, datagrams = {}, problems = {}, found = found or {} }
	local chain = before and before.unfinished

	if not piece.first and not chain then
		state.problem = experts.gap
		return state
	end
	-- A frame that never ended may have held parts of the open datagrams.
	if before and not (piece.first and chain) then
		state.open = before.open
	end
	chain = extend(not piece.first and chain or nil, piece.bytes, packet)
	if chain.len > FRAME_MAX then
		state.open, state.problem = {}, experts.malformed
	elseif piece.last or piece.cut then
		state.frame, state.cut, chain.first.last = chain, piece.cut, packet
		collect(state, packet)
		state.open = piece.cut and {} or state.open
	else
		state.unfinished = chain
	end
	return state
end

-- Gets a piece's state from work() in the first pass, and remembers it for later ones.
-- If TCP cuts a damaged stream differently then, the piece stands alone.
local function once(pinfo, piece, work)
	local turn = (tonumber(pinfo.private.rdg_turn) or 0) + 1
	local key = pinfo.number .. " " .. turn

	pinfo.private.rdg_turn = tostring(turn)
	if not pinfo.visited then
		local state = work()
		memos[key] = { state = state, bytes = state and piece.bytes }
	end
	local memo = memos[key]
	if not memo or memo.state and memo.bytes ~= piece.bytes then
		return advance(nil, piece, pinfo.number)
	end
	return memo.state
end

--
-- Display
--

-- A packet can hold several messages, and TCP may hand them over in several calls.
local function summarise(pinfo, text)
	if pinfo.private.rdg_shown then
		pinfo.cols.info:append(" | " .. text)
	else
		pinfo.cols.protocol:set("RDG")
		pinfo.cols.info:set(text)
	end
	pinfo.cols.info:fence()
	pinfo.private.rdg_shown = "yes"
end

local function show_problem(tvb, pinfo, tree, which, text)
	tree:add(rdg, tvb()):add_proto_expert_info(which)
	summarise(pinfo, text)
end

local function show_layout(tvb, tree, layout)
	local items = {}
	for _, entry in ipairs(layout) do
		if entry[1] + entry[2] <= tvb:len() then
			items[entry[1]] = tree:add(entry[3], tvb(entry[1], entry[2]))
		end
	end
	return items
end

-- `asks` says that it is a request. Without it, the contents tell.
local function show_hello(range, pinfo, tree, cut, asks)
	local tvb = range:tvb()
	local bytes, item = bytes_of(tvb), tree:add(rdg, range)
	local reject, features = number(bytes, 7, 1), number(bytes, 8, 4)
	local kind = asks and (has(features, PROBE) and PROBE_REQUEST or REQUEST) or
		reject ~= 0 and REJECTION or ACCEPTANCE

	item:add(fields.hello, kind):set_generated()
	local frame_size = show_layout(tvb, item, HELLO)[12]
	if frame_size and has(features, STAND_IN) then
		frame_size:append_text((" units of %d bytes"):format(STAND_IN_UNIT))
	end
	if cut or #bytes < HELLO_STABLE then
		item:add_proto_expert_info(cut and experts.truncated or experts.malformed)
	end
	summarise(pinfo, HELLOS[kind] .. (kind == REJECTION and
		" " .. (REJECTIONS[reject] or reject) or " lane=" .. number(bytes, 6, 1)))
end

local function show_datagram(range, tree, chain)
	local header = chain.first.bytes
	local len, item = number(header, 8, 4), tree:add(fields.datagram, range)
	local function add(name, value)
		item:add(fields["datagram." .. name], value):set_generated()
	end

	add("sport", number(header, 6, 2))
	add("port", number(header, 4, 2))
	add("id", UInt64.new(number(header, 16, 4), number(header, 12, 4)))
	add("len", len)
	if chain.before.before then
		add("first", chain.first.packet)
		range = tvb_of(join(chain):sub(RECORD_LEN + 1), "rdg datagram")()
	elseif len > 0 then
		range = range(RECORD_LEN)
	end
	if len > 0 then
		item:add(fields["datagram.data"], range)
	end
end

local function show_rails(range, tree)
	for at = RECORD_LEN, range:len() - 16, 16 do
		if range(at, 12):bytes():tohex() == "00000000000000000000FFFF" then
			tree:add(fields["record.rail"], range(at + 12, 4))
		else
			tree:add(fields["record.rail6"], range(at, 16))
		end
	end
end

-- What a CHUNK or a RESULT has beyond its layout: an atomic's fields, or data that has no key.
local function show_transfer(range, tree, kind)
	local header = range(0, RECORD_LEN):bytes():raw()
	local op = kind == CHUNK and number(header, 1, 1)
	local data = RECORD_LEN + (op and CHUNK_LEN or 0)

	if not is_transfer(header) then
		tree:add_proto_expert_info(experts.malformed, "Unknown code or impossible length")
	elseif op == ADD or op == SWAP then
		show_layout(range:tvb(), tree, ATOMIC)
	elseif range:len() > data then
		tree:add(fields[op and "chunk.data" or "result.data"], range(data))
	end
end

local function describe_record(range, kind)
	local name, code = RECORDS[kind] or "Type " .. kind, range(1, 1):uint()
	local port, size, id = range(4, 2):uint(), range(8, 4):uint(), tostring(range(12, 8):uint64())

	if kind == DATA then
		return ("DATA %d → %d id=%s size=%d"):format(range(6, 2):uint(), port, id, size)
	elseif kind == REFUSE then
		return ("REFUSE %d id=%s %s"):format(port, id, REFUSALS[code] or "?")
	elseif kind == GRANT or kind == YIELD then
		return ("%s %d size=%d"):format(name, port, size)
	elseif kind == CHUNK then
		return ("CHUNK %s len=%d"):format(OPS[code] or "?", size)
	elseif kind == RESULT or kind == COOKIE then
		return name .. " " .. ((kind == RESULT and STATUSES or COOKIE_USES)[code] or "?")
	end
	return kind < YIELD and ("%s %d"):format(name, port) or name
end

local function show_frame(tvb, pinfo, tree, state)
	local frame, words, ends = bytes_of(tvb), {}, HEADER_LEN

	tree:add(fields["frame.len"], #frame):set_generated()
	show_layout(tvb, tree, HEADER)
	for at, kind, len in records(frame) do
		local range = tvb(at, math.min(RECORD_LEN + len, #frame - at))
		local item, text = tree:add(fields.record, range), describe_record(range, kind)

		item:set_text(text)
		show_layout(range:tvb(), item, RECORD_LAYOUTS[RECORDS[kind]] or { TYPE, LEN })
		if state.problems[at] then
			item:add_proto_expert_info(state.problems[at])
		elseif not RECORDS[kind] and kind < OPTIONAL or
		       kind == REFUSE and not REFUSALS[number(frame, at + 1, 1)] then
			item:add_proto_expert_info(experts.malformed, "Unknown type or code")
		elseif kind == RAILS then
			show_rails(range, item)
		elseif kind == CHUNK or kind == RESULT then
			show_transfer(range, item, kind)
		elseif state.datagrams[at] then
			show_datagram(range, item, state.datagrams[at])
		end
		words[#words + 1], ends = text, at + RECORD_LEN + len
	end
	if state.cut then
		tree:add_proto_expert_info(experts.truncated)
	elseif ends ~= #frame then
		tree:add_proto_expert_info(experts.malformed, "The frame ends within a header or record")
	end
	if #words > 4 then
		words = { words[1], words[2], words[3], ("%d more"):format(#words - 3) }
	end
	words[#words + 1] = ("ack=%d credits=%d"):format(number(frame, 4, 4), number(frame, 2, 2))
	summarise(pinfo, table.concat(words, ", "))
end

local function show_piece(range, pinfo, tree, state)
	local item = tree:add(rdg, range)

	if state.resent then
		item:add_proto_expert_info(experts.resent)
	end
	if state.problem then
		item:add_proto_expert_info(state.problem)
	end
	if state.frame and state.frame.before then
		item:add(fields["frame.first"], state.frame.first.packet):set_generated()
		show_frame(tvb_of(join(state.frame), "rdg frame"), pinfo, item, state)
	elseif state.frame then
		show_frame(range:tvb(), pinfo, item, state)
	else
		if state.unfinished and state.unfinished.first.last then
			item:add(fields["frame.last"], state.unfinished.first.last):set_generated()
		end
		summarise(pinfo, state.resent and "[Resent]" or "[Part of a frame]")
	end
end

-- A packet of the RDMA READ or WRITE that moves a chunk. `shape` has its `op` and its `layout`,
-- and the offset of its `data` if it has some. That ends at `ends`.
local function show_rdma(tvb, pinfo, tree, shape, ends)
	local item, there = tree:add(rdg, tvb()), math.min(ends, tvb:len())

	item:add(fields.rdma, shape.op):set_generated()
	show_layout(tvb, item, shape.layout or {})
	if shape.data and there > shape.data then
		item:add(fields["rdma.data"], tvb(shape.data, there - shape.data))
	end
	if there < ends then
		item:add_proto_expert_info(experts.truncated)
	end
	summarise(pinfo, "RDMA " .. RDMA_OPS[shape.op])
end

--
-- RoCE v2. Wireshark's dissector keeps every packet, and this one adds to those of rdg.
--

local ROCE_PORT, BTH_LEN, ICRC_LEN, PSNS = 4791, 12, 4, 0x1000000
local SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_ONLY, UD_SEND = 0, 1, 2, 4, 0x64
local MTU_MIN, MTU_MAX = 256, 4096
local RETH = {
	{ 12, 8, fields["rdma.address"] }, { 20, 4, fields["rdma.key"] },
	{ 24, 4, fields["rdma.len"] },
}
-- By opcode. The first, middle, last and only packets of a message differ in their headers.
local ROCE_SHAPES = {
	[6] = { op = RDMA_WRITE, layout = RETH, data = 28 }, [7] = { op = RDMA_WRITE, data = 12 },
	[8] = { op = RDMA_WRITE, data = 12 }, [10] = { op = RDMA_WRITE, layout = RETH, data = 28 },
	[12] = { op = RDMA_READ, layout = RETH },
	[13] = { op = RDMA_RESPONSE, data = 16 }, [14] = { op = RDMA_RESPONSE, data = 12 },
	[15] = { op = RDMA_RESPONSE, data = 16 }, [16] = { op = RDMA_RESPONSE, data = 16 },
}
local MAD, CM, CM_CLASS, CM_REQ = 20, 44, 7, 0x10
-- Where REQ, REJ and REP have rdg's private data, and their sender's queue pair.
local CM_MESSAGES = {
	[CM_REQ] = { hello = CM + 176, qp = CM + 32 },
	[0x12] = { hello = CM + 84 },
	[0x13] = { hello = CM + 36, qp = CM + 12 },
}
local roce = DissectorTable.get("udp.port"):get_dissector(ROCE_PORT)

-- Notes whose queue pair a handshake names. Returns a function if there is a hello to show.
local function read_cm(tvb, bytes, pinfo)
	local attribute = number(bytes, MAD + 16, 2)
	local message = number(bytes, MAD + 1, 1) == CM_CLASS and CM_MESSAGES[attribute]

	if not message or #bytes < message.hello + #MAGIC then
		return nil
	end
	local hello = slice(bytes, message.hello, 56)
	local ours = slice(hello, 0, #MAGIC) == MAGIC
	if message.qp and not pinfo.visited and not (ours and has(number(hello, 8, 4), PROBE)) then
		local key = tostring(pinfo.src) .. " " .. number(bytes, message.qp, 3)
		local id = slice(bytes, CM, 4)

		-- The same id means that the message was repeated.
		if not queue_pairs[key] or queue_pairs[key].id ~= id then
			queue_pairs[key] = { id = id, states = ours and {} }
		end
	end
	return ours and function(tree)
		show_hello(tvb(message.hello, #hello), pinfo, tree, #hello < 56, attribute == CM_REQ)
	end
end

local function set_psn(states, psn, state)
	states[psn % PSNS], states[(psn + 0x800000) % PSNS] = state, nil
end

-- Each packet continues from the state of the PSN before it. So when a sender goes back
-- to fill a gap, the packets after the gap get another chance, and other repeats none.
local function follow_psn(states, psn, piece, packet)
	local before, earlier = states[(psn - 1) % PSNS], states[psn]

	if earlier and earlier.before == before then
		return { resent = true }
	end
	local state = advance(before, piece, packet, earlier and earlier.found)
	state.before, state.resent = before, earlier ~= nil
	set_psn(states, psn, state)
	return state
end

local function payload_end(tvb, bytes)
	return tvb:reported_len() - ICRC_LEN - math.floor(number(bytes, 1, 1) / 16) % 4
end

local function destination(bytes, pinfo)
	return tostring(pinfo.dst) .. " " .. number(bytes, 5, 3)
end

local function read_send(tvb, bytes, pinfo, opcode)
	local len = payload_end(tvb, bytes) - BTH_LEN
	local piece = {
		bytes = slice(bytes, BTH_LEN, len), cut = #bytes < BTH_LEN + len,
		first = opcode == SEND_FIRST or opcode == SEND_ONLY, last = opcode >= SEND_LAST,
	}
	local state = once(pinfo, piece, function()
		local key = destination(bytes, pinfo)

		if not queue_pairs[key] and piece.first and looks_like_frame(piece.bytes) then
			queue_pairs[key] = { states = {} }
		end
		local states = queue_pairs[key] and queue_pairs[key].states
		if states and opcode == SEND_FIRST and len >= MTU_MIN then
			queue_pairs[key].mtu = len
		end
		return states and follow_psn(states, number(bytes, 9, 3), piece, pinfo.number) or nil
	end)
	return state and function(tree)
		show_piece(tvb(BTH_LEN, #piece.bytes), pinfo, tree, state)
	end
end

-- READs and WRITEs take their PSNs between those of frames, and a datagram can span them. So
-- they pass on the state before them. A READ takes one PSN for each packet of its response.
-- Until a frame has shown the MTU, the largest is assumed, which can never pass on too far.
local function skip_psns(queue_pair, bytes, op)
	local psn, states = number(bytes, 9, 3), queue_pair.states
	local len = op == RDMA_READ and math.min(number(bytes, 24, 4), CHUNK_MAX) or 1

	for n = 0, math.ceil(len / (queue_pair.mtu or MTU_MAX)) - 1 do
		set_psn(states, psn + n, states[(psn - 1) % PSNS])
	end
end

local function read_rdma(tvb, bytes, pinfo, shape)
	local queue_pair = queue_pairs[destination(bytes, pinfo)]

	if not pinfo.visited and queue_pair and queue_pair.states then
		memos[pinfo.number] = true
		-- A response has the PSNs of the other direction.
		if shape.op ~= RDMA_RESPONSE then
			skip_psns(queue_pair, bytes, shape.op)
		end
	end
	return memos[pinfo.number] and function(tree)
		show_rdma(tvb, pinfo, tree, shape, payload_end(tvb, bytes))
	end
end

local function dissect_roce(tvb, pinfo, tree)
	local bytes, show = bytes_of(tvb), nil
	local opcode = #bytes >= BTH_LEN and number(bytes, 0, 1)

	if opcode == UD_SEND and number(bytes, 5, 3) == 1 then
		show = read_cm(tvb, bytes, pinfo)
	elseif opcode == SEND_FIRST or opcode == SEND_MIDDLE or opcode == SEND_LAST or
	       opcode == SEND_ONLY then
		show = read_send(tvb, bytes, pinfo, opcode)
	elseif ROCE_SHAPES[opcode] then
		show = read_rdma(tvb, bytes, pinfo, ROCE_SHAPES[opcode])
	end
	pinfo.private.rdg_payload = show and "yes" or nil
	-- It reports a bad packet itself, and then raises an error. It must not learn that the
	-- capture cut one short: that exception passes Lua by, and a hundred overflow its stack.
	pcall(roce.call, roce, tvb(0, #bytes):tvb(), pinfo, tree)
	if show then
		show(tree)
	end
	return tvb:len()
end

-- Keeps other protocols from guessing at rdg's payloads.
rdg:register_heuristic("infiniband.payload", function(_, pinfo)
	return pinfo.private.rdg_payload ~= nil
end)

--
-- TCP and iWARP
--

local PREFIX_LEN, MPA_LEN, DDP_LEN, CRC_LEN = 4, 20, 18, 4
local DDP_TAGGED, DDP_LAST, RDMAP_SEND, RDMAP_SEND_SOLICITED = 0x80, 0x40, 3, 5
-- By RDMAP's opcode. A response names the reader's own memory, which no chunk does.
local IWARP_SHAPES = {
	[0] = { op = RDMA_WRITE, data = 16,
		layout = { { 4, 4, fields["rdma.key"] }, { 8, 8, fields["rdma.address"] } } },
	{ op = RDMA_READ, layout = {
		{ 32, 4, fields["rdma.len"] }, { 36, 4, fields["rdma.key"] },
		{ 40, 8, fields["rdma.address"] },
	} },
	{ op = RDMA_RESPONSE, data = 16 },
}

-- Returns what is known of the packet's direction of its TCP connection, and of the other.
local function directions(pinfo)
	local from = tostring(pinfo.src) .. " " .. pinfo.src_port .. " "
	local to = tostring(pinfo.dst) .. " " .. pinfo.dst_port .. " "

	streams[from .. to] = streams[from .. to] or {}
	streams[to .. from] = streams[to .. from] or {}
	return streams[from .. to], streams[to .. from]
end

local function start_afresh(pinfo)
	if not pinfo.visited then
		directions(pinfo).state = nil
	end
end

-- Cuts a stream into messages, and has TCP put together those that span segments.
-- measure() needs `least` bytes, and returns a message's length, or nil if none starts there.
local function split(tvb, pinfo, tree, least, measure, dissect)
	local bytes, at = bytes_of(tvb), 0
	local can_wait = pinfo.can_desegment > 0 and #bytes == tvb:reported_len()

	while at < #bytes do
		local left = #bytes - at
		local len = left >= least and measure(bytes, at)

		if can_wait and (left < least or len and len > left) then
			pinfo.desegment_offset = at
			pinfo.desegment_len = len and len - left or DESEGMENT_ONE_MORE_SEGMENT
			break
		elseif not len then
			start_afresh(pinfo)
			show_problem(tvb(at):tvb(), pinfo, tree,
				left < least and experts.truncated or experts.gap, "[Not a whole message]")
			break
		end
		dissect(tvb(at, math.min(len, left)):tvb(), pinfo, tree, len > left)
		at = at + len
	end
	return #bytes
end

local function measure_tcp(bytes, at)
	local len = number(bytes, at, PREFIX_LEN)

	if slice(bytes, at + PREFIX_LEN, #MAGIC) == MAGIC then
		return len >= HELLO_STABLE and len <= 255 and PREFIX_LEN + len
	end
	return len >= HEADER_LEN and len <= FRAME_MAX and
		number(bytes, at + PREFIX_LEN + 2, 2) <= DEPTH_MAX and PREFIX_LEN + len
end

local function dissect_tcp(tvb, pinfo, tree, cut)
	local range, bytes = tvb(PREFIX_LEN), bytes_of(tvb):sub(PREFIX_LEN + 1)

	if slice(bytes, 0, #MAGIC) == MAGIC then
		start_afresh(pinfo)
		return show_hello(range, pinfo, tree, cut, pinfo.dst_port == pinfo.match_uint)
	end
	local piece = { bytes = bytes, first = true, last = true, cut = cut }
	show_piece(range, pinfo, tree, once(pinfo, piece, function()
		local stream = directions(pinfo)

		stream.state = advance(stream.state, piece, pinfo.number)
		return stream.state
	end))
end

local function is_mpa(bytes, at)
	return slice(bytes, at, 9) == "MPA ID Re"
end

-- MPA's revision 2 may put four bytes of its own before the private data.
local function find_hello(bytes)
	for at = MPA_LEN, MPA_LEN + 4, 4 do
		if slice(bytes, at, #MAGIC) == MAGIC then
			return at
		end
	end
end

local function is_send(bytes)
	local opcode = number(bytes, 3, 1) % 16
	return not has(number(bytes, 2, 1), DDP_TAGGED) and #bytes >= 2 + DDP_LEN and
		(opcode == RDMAP_SEND or opcode == RDMAP_SEND_SOLICITED)
end

-- The shape of a READ or WRITE. An empty one only ends iWARP's handshake, and has none.
local function rdma_shape(bytes)
	local shape = IWARP_SHAPES[number(bytes, 3, 1) % 16]

	if shape and shape.data then
		return 2 + number(bytes, 0, 2) > shape.data and shape
	end
	return number(bytes, 32, 4) > 0 and shape
end

local function measure_iwarp(bytes, at)
	local len = 2 + number(bytes, at, 2)

	if is_mpa(bytes, at) then
		return MPA_LEN + number(bytes, at + 18, 2)
	end
	-- Both DDP and RDMAP must be of version 1, with their reserved bits clear.
	return number(bytes, at + 2, 1) % 64 == 1 and
		math.floor(number(bytes, at + 3, 1) / 16) == 4 and len + -len % 4 + CRC_LEN
end

local function dissect_iwarp(tvb, pinfo, tree, cut)
	local bytes = bytes_of(tvb)

	if is_mpa(bytes, 0) and find_hello(bytes) then
		return show_hello(tvb(find_hello(bytes)), pinfo, tree, cut, slice(bytes, 9, 1) == "q")
	elseif not is_mpa(bytes, 0) and rdma_shape(bytes) then
		return show_rdma(tvb, pinfo, tree, rdma_shape(bytes), 2 + number(bytes, 0, 2))
	elseif is_mpa(bytes, 0) or not is_send(bytes) then
		tree:add(rdg, tvb()):append_text(", a message of iWARP's own")
		return summarise(pinfo, "[iWARP control]")
	end
	local msn, offset = number(bytes, 12, 4), number(bytes, 16, 4)
	local piece = {
		bytes = slice(bytes, 2 + DDP_LEN, number(bytes, 0, 2) - DDP_LEN), cut = cut,
		first = offset == 0, last = has(number(bytes, 2, 1), DDP_LAST),
	}
	show_piece(tvb(2 + DDP_LEN, #piece.bytes), pinfo, tree, once(pinfo, piece, function()
		local stream = directions(pinfo)
		local follows = stream.msn == msn and stream.offset == offset

		stream.state = advance(follows and stream.state or nil, piece, pinfo.number)
		stream.msn = piece.last and (msn + 1) % 0x100000000 or msn
		stream.offset = piece.last and 0 or offset + #piece.bytes
		return stream.state
	end))
end

-- Another program may have the port. This is not left to once(), because TCP makes fewer
-- calls in later passes.
local function is_our_iwarp(tvb, pinfo)
	if not pinfo.visited then
		local bytes, stream, back = bytes_of(tvb), directions(pinfo)

		if is_mpa(bytes, 0) and (slice(bytes, 9, 1) == "q" or stream.ours == nil) then
			stream.ours = find_hello(bytes) ~= nil
		elseif stream.ours == nil and is_send(bytes) and number(bytes, 16, 4) == 0 then
			stream.ours = looks_like_frame(bytes:sub(2 + DDP_LEN + 1)) or nil
		end
		back.ours, memos[pinfo.number] = stream.ours, stream.ours
	end
	return memos[pinfo.number]
end

function rdg.dissector(tvb, pinfo, tree)
	local UDP = 3

	if pinfo.port_type == UDP then
		return dissect_roce(tvb, pinfo, tree)
	elseif pinfo.match_uint ~= rdg.prefs.port then
		return split(tvb, pinfo, tree, PREFIX_LEN + HELLO_STABLE, measure_tcp, dissect_tcp)
	elseif is_our_iwarp(tvb, pinfo) then
		return split(tvb, pinfo, tree, MPA_LEN, measure_iwarp, dissect_iwarp)
	end
	return 0
end

local tcp_ports = {}

local function take_ports()
	local tcp = DissectorTable.get("tcp.port")

	for _, port in ipairs(tcp_ports) do
		tcp:remove(port, rdg)
	end
	tcp_ports = { rdg.prefs.port, rdg.prefs.tcp_port }
	for _, port in ipairs(tcp_ports) do
		tcp:add(port, rdg)
	end
end

rdg.prefs_changed = take_ports
take_ports()
if roce then
	DissectorTable.get("udp.port"):add(ROCE_PORT, rdg)
end
