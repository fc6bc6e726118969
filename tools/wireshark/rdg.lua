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
local STAND_IN, PROBE, STAND_IN_UNIT = 1, 2, 256
local REQUEST, ACCEPTANCE, REJECTION, PROBE_REQUEST = 1, 2, 3, 4
local DATA, MORE, ABORT, YIELD, REFUSE, GRANT, OPTIONAL, RAILS = 1, 2, 3, 5, 16, 17, 128, 129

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
	"NEIGHBOUR_CHANGED", "SILENT", "BETTER_PATH", "NOT_ALLOWED", "TCP_ERROR",
}
local RECORDS = {
	"DATA", "MORE", "ABORT", "RESUME", "YIELD", "REWIND",
	[16] = "REFUSE", [17] = "GRANT", [18] = "HALT", [32] = "BYE", [129] = "RAILS",
}
local REFUSALS = { "full", "unbound", "busy" }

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
local RECORD_LAYOUTS = {
	DATA = { TYPE, LEN, PORT, SPORT, SIZE, ID }, MORE = { TYPE, LEN, PORT },
	ABORT = { TYPE, PORT }, RESUME = { TYPE, PORT }, YIELD = { TYPE, PORT, SIZE },
	REFUSE = { TYPE, REFUSAL, PORT, ID }, GRANT = { TYPE, PORT, SIZE },
	RAILS = { TYPE, ON_RAIL, LEN },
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

-- Frames have no magic, so this asks for all that is known of one that starts with data.
local function looks_like_frame(bytes)
	local record = slice(bytes, HEADER_LEN, RECORD_LEN)
	local len, size = number(record, 2, 2), number(record, 8, 4)

	if not rdg.prefs.guess or #record < RECORD_LEN or not is_header(bytes, 0) or
	   number(bytes, 0, 1) > 3 or number(bytes, 1, 1) ~= 0 or number(record, 1, 1) ~= 0 then
		return false
	elseif number(record, 0, 1) == MORE then
		return len > 0 and slice(record, 6, 14) == ("\0"):rep(14)
	end
	local ahead = number(record, 14, 6) - number(bytes, 10, 6)
	return number(record, 0, 1) == DATA and len <= size and size <= DATAGRAM_MAX and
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

local function show_layout(tvb, tree, at, layout)
	local items = {}
	for _, entry in ipairs(layout) do
		if at + entry[1] + entry[2] <= tvb:len() then
			items[entry[1]] = tree:add(entry[3], tvb(at + entry[1], entry[2]))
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
	local frame_size = show_layout(tvb, item, 0, HELLO)[12]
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

local function describe_record(range, kind)
	local name = RECORDS[kind] or "Type " .. kind
	local port, size, id = range(4, 2):uint(), range(8, 4):uint(), tostring(range(12, 8):uint64())

	if kind == DATA then
		return ("DATA %d → %d id=%s size=%d"):format(range(6, 2):uint(), port, id, size)
	elseif kind == REFUSE then
		return ("REFUSE %d id=%s %s"):format(port, id, REFUSALS[range(1, 1):uint()] or "?")
	elseif kind == GRANT or kind == YIELD then
		return ("%s %d size=%d"):format(name, port, size)
	end
	return kind < YIELD and ("%s %d"):format(name, port) or name
end

local function show_frame(tvb, pinfo, tree, state)
	local frame, words, ends = bytes_of(tvb), {}, HEADER_LEN

	tree:add(fields["frame.len"], #frame):set_generated()
	show_layout(tvb, tree, 0, HEADER)
	for at, kind, len in records(frame) do
		local range = tvb(at, math.min(RECORD_LEN + len, #frame - at))
		local item, text = tree:add(fields.record, range), describe_record(range, kind)

		item:set_text(text)
		show_layout(tvb, item, at, RECORD_LAYOUTS[RECORDS[kind]] or { TYPE, LEN })
		if state.problems[at] then
			item:add_proto_expert_info(state.problems[at])
		elseif not RECORDS[kind] and kind < OPTIONAL or
		       kind == REFUSE and not REFUSALS[number(frame, at + 1, 1)] then
			item:add_proto_expert_info(experts.malformed, "Unknown type or code")
		elseif kind == RAILS then
			show_rails(range, item)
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

--
-- RoCE v2. Wireshark's dissector keeps every packet, and this one adds to those of rdg.
--

local ROCE_PORT, BTH_LEN, ICRC_LEN, PSNS = 4791, 12, 4, 0x1000000
local SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_ONLY, UD_SEND = 0, 1, 2, 4, 0x64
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

-- Each packet continues from the state of the PSN before it. So when a sender goes back
-- to fill a gap, the packets after the gap get another chance, and other repeats none.
local function follow_psn(states, psn, piece, packet)
	local before, earlier = states[(psn - 1) % PSNS], states[psn]

	if earlier and earlier.before == before then
		return { resent = true }
	end
	local state = advance(before, piece, packet, earlier and earlier.found)
	state.before, state.resent = before, earlier ~= nil
	states[psn], states[(psn + 0x800000) % PSNS] = state, nil
	return state
end

local function read_send(tvb, bytes, pinfo, opcode)
	local len = tvb:reported_len() - BTH_LEN - ICRC_LEN - math.floor(number(bytes, 1, 1) / 16) % 4
	local piece = {
		bytes = slice(bytes, BTH_LEN, len), cut = #bytes < BTH_LEN + len,
		first = opcode == SEND_FIRST or opcode == SEND_ONLY, last = opcode >= SEND_LAST,
	}
	local state = once(pinfo, piece, function()
		local key = tostring(pinfo.dst) .. " " .. number(bytes, 5, 3)

		if not queue_pairs[key] and piece.first and looks_like_frame(piece.bytes) then
			queue_pairs[key] = { states = {} }
		end
		local states = queue_pairs[key] and queue_pairs[key].states
		return states and follow_psn(states, number(bytes, 9, 3), piece, pinfo.number) or nil
	end)
	return state and function(tree)
		show_piece(tvb(BTH_LEN, #piece.bytes), pinfo, tree, state)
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
	end
	pinfo.private.rdg_payload = show and "yes" or nil
	-- It reports a bad packet itself, and then raises an error.
	pcall(roce.call, roce, tvb, pinfo, tree)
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
