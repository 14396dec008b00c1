-- Searches the index, newest first, for as long as the budget lasts. Changes nothing.
-- Input: states (a mask), limit, and any of: before [chapter, place], function, node, parent, sinceMs, untilMs, and
-- search { text, functions, digits, returns }, of which one must match. `returns` is how many returns' IDs count.
-- Replies { ids, before, now }; with no `before`, there are no more.

local search, name = INPUT.search, INPUT["function"]
local sinceMs, untilMs = INPUT.sinceMs or 0, INPUT.untilMs or math.huge
local parent = INPUT.parent and string.sub(INPUT.parent, 1, Index.PARENT_DIGITS)
local beforeChapter, beforePlace = unpack(INPUT.before or { math.huge, 0 })
local ids, searchedFunctions = {}, {}
for _, searched in ipairs(search and search.functions or {}) do searchedFunctions[searched] = true end
Script.budget = 8000

local function part(chapter, which)
  local text = Index.part(chapter, which)
  Script.spend(2 + #text / 250)
  return text
end

local function has(text, piece)
  return string.find(text, piece, 1, true) ~= nil
end

--- A return's ID differs from its task's in the first byte only, by its position.
local function isWithin(head, returns)
  local differs = bit.bxor(tonumber(string.sub(head, 1, 2), 16), tonumber(string.sub(search.digits, 1, 2), 16))
  return differs <= math.min(returns, search.returns)
end

local function mayHoldDigits(chapter)
  local heads, piece, at = part(chapter, "heads"), string.sub(search.digits, 3, 8), 0
  repeat
    at = string.find(heads, piece, at + 1, true)
    if at and at % 8 == 3 and isWithin(string.sub(heads, at - 2, at), 255) then return true end
  until not at
end

local function labelledPlaces(chapter)
  local labels, places = search.text and part(chapter, "labels") or "", {}
  if labels == "" or not has(labels, search.text) then return places end
  for place, label in string.gmatch(labels, "(%d+) ([^\n]*)") do
    if has(label, search.text) then places[tonumber(place)] = true end
  end
  Script.spend(#labels / 50)
  return places
end

local function mayHoldFunction(chapter, names)
  local functions = next(names) and part(chapter, "functions")
  for wanted in pairs(names) do
    if has(functions, "\n" .. wanted .. "\n") then return true end
  end
end

local function placesOfChildren(chapter)
  local places = {}
  for _, run in ipairs(has(part(chapter, "parents"), parent) and Index.runs(chapter) or {}) do
    for place = run[1], run[3] == parent and run[2] or 0 do places[place] = true end
  end
  return places
end

--- The test that the chapter's tasks must pass, or nothing if none can.
local function testFor(chapter)
  if Index.count(chapter, INPUT.states) == 0 or chapter.from >= untilMs or chapter.to < sinceMs then return end
  if name and not mayHoldFunction(chapter, { [name] = true }) then return end
  local children, labelled = parent and placesOfChildren(chapter), search and labelledPlaces(chapter)
  if children and not next(children) then return end
  local digits = search and search.digits and mayHoldDigits(chapter) and string.sub(search.digits, 3)
  if search and not (digits or next(labelled) or mayHoldFunction(chapter, searchedFunctions)) then return end
  return function(id, place, profile, node)
    if (name and profile["function"] ~= name) or (INPUT.node and node ~= INPUT.node) then return false end
    if children and not children[place] then return false end
    if not search or labelled[place] or searchedFunctions[profile["function"]] then return true end
    return digits and string.sub(id, 3, 2 + #digits) == digits and isWithin(id, profile.returns)
  end
end

--- Returns the place at which the limit was reached, if it was.
local function scan(chapter, passes)
  local keys = Script.split(part(chapter, "keys"), Rows.KEY_LENGTH)
  local texts = #keys > 0 and redis.call("HMGET", Rows.column.key, unpack(keys)) or {}
  local below = chapter.number == beforeChapter and beforePlace or math.huge
  local timed = chapter.from < sinceMs or chapter.to >= untilMs
  Script.spend(#keys)
  for i = #keys, 1, -1 do
    local state, number, place, head, profile, node = Rows.peek(texts[i])
    -- A key that was used again has an older entry too.
    if number == chapter.number and place < below then
      below = place
      if bit.band(state, INPUT.states) ~= 0 and passes(head .. keys[i], place, Profiles.get(profile), node) then
        local at = timed and Rows.get(keys[i]).submittedAt
        if not at or (at >= sinceMs and at < untilMs) then ids[#ids + 1] = head .. keys[i] end
        if #ids == INPUT.limit then return place end
      end
    end
  end
end

local open = Index.open()
local chapters = open.number <= beforeChapter and { open } or {}
local numbers = redis.call("ZREVRANGEBYSCORE", Index.CLOSED, INPUT.before and beforeChapter or "+inf", 0, "LIMIT", 0, 250)
Index.column:preload(numbers)
for _, number in ipairs(numbers) do chapters[#chapters + 1] = Index.column:get(number) end

for position, chapter in ipairs(chapters) do
  if chapter.entries > 0 and chapter.to < sinceMs then break end
  local passes = testFor(chapter)
  local place = passes and scan(chapter, passes)
  if place then return Script.answer({ ids = ids, before = { chapter.number, place }, now = NOW }) end
  if Script.budget <= 0 or (position == #chapters and #numbers == 250) then
    return Script.answer({ ids = ids, before = { chapter.number - 1, Index.SIZE + 1 }, now = NOW })
  end
end
return Script.answer({ ids = ids, now = NOW })
