-- The tasks in the order of their submission, for listings. They are cut into chapters, and each chapter counts its
-- tasks by state, so a search passes over those that hold nothing for it. A script reads and writes all this once.
--
-- A chapter's summary has `number`, `entries`, `counts` (in the order of the states), and the times `from` and `to`.
-- Its parts are texts:
--   heads, keys   the two parts of each ID, joined
--   functions     names, each between new lines
--   parents       a line for each run of tasks with one parent: the first place, and the start of the parent's ID
--   labels        a line for each task with a name or a key: its place, and those in lower case
-- The newest chapter is open: each script adds a block of parts to it, and the blocks are joined when it is full.

-- The most for which heads and keys still fit allocations of 4 and 16 KiB.
Index.SIZE = 510
Index.CLOSED = PREFIX .. "chapters"
Index.column = Column.packed("index")
Index.PARENT_DIGITS = 12

local PARTS = { "heads", "keys", "functions", "parents", "labels" }
local SLOT = { [WAITING] = 1, [SCHEDULED] = 2, [RUNNING] = 3, [DONE] = 4, [FAILED] = 5, [CANCELLED] = 6 }
-- A chapter is written again without its erased tasks when no more than one in this many is left.
local SPARSE = 8

local column = Index.column
local added, tasks, changes
Script.eachCall(function() added, tasks, changes = {}, {}, {} end)

--- For a row that has just been created. It is counted when the script ends, in the state that it has then.
function Index.add(row, task)
  local at = #added + 1
  added[at], tasks[at] = row, task
end

--- With no `to`, the row has been erased.
function Index.move(row, from, to)
  local number = row.chapter
  if number == 0 then return end
  local change = changes[number]
  if not change then
    change = { 0, 0, 0, 0, 0, 0 }
    changes[number] = change
  end
  from, to = SLOT[from], SLOT[to]
  change[from] = change[from] - 1
  if to then change[to] = change[to] + 1 end
end

local function newChapter(number)
  return { number = number, entries = 0, blocks = 0, counts = { 0, 0, 0, 0, 0, 0 }, from = NOW, to = NOW }
end

function Index.open()
  return column:get("open") or newChapter(1)
end

--- How many of the chapter's tasks are in the states of the mask.
function Index.count(chapter, mask)
  local sum = 0
  for state, slot in pairs(SLOT) do
    if bit.band(mask, state) ~= 0 then sum = sum + chapter.counts[slot] end
  end
  return sum
end

local function blockFields(chapter)
  local fields = {}
  for i = 1, chapter.blocks do fields[i] = "block:" .. i end
  column:preload(fields)
  return fields
end

function Index.part(chapter, name)
  if not chapter.blocks then return column:get(chapter.number .. ":" .. name) or "" end
  local texts = {}
  for i, field in ipairs(blockFields(chapter)) do texts[i] = column:get(field)[name] end
  return table.concat(texts)
end

local function store(chapter, name, text)
  column:set(chapter.number .. ":" .. name, text ~= "" and text)
end

local function distinctLines(text)
  local seen, lines = {}, {}
  for line in string.gmatch(text, "[^\n]+") do
    if not seen[line] then seen[line], lines[#lines + 1] = true, line end
  end
  return "\n" .. table.concat(lines, "\n") .. "\n"
end

local function close(chapter)
  for _, name in ipairs(PARTS) do
    local text = Index.part(chapter, name)
    store(chapter, name, name == "functions" and distinctLines(text) or text)
  end
  for _, field in ipairs(blockFields(chapter)) do column:set(field, false) end
  chapter.blocks, chapter.parent = nil, nil
  column:set(tostring(chapter.number), chapter)
  redis.call("ZADD", Index.CLOSED, chapter.number, chapter.number)
end

--- Adds the new rows from `position` on, as many as fit. Returns the position of the next.
local function addBlock(chapter, position)
  local heads, keys, functions, parents, labels = {}, {}, {}, {}, {}
  local counts, place, count, profile = chapter.counts, chapter.entries, 0, nil
  local parentEnd, parent, current = 2 + Index.PARENT_DIGITS, chapter.parent, Rows.column.cache
  while position <= #added and place < Index.SIZE do
    local row, task = added[position], tasks[position]
    if current[row.key] == row then
      place, count = place + 1, count + 1
      row.chapter, row.place, heads[count], keys[count] = chapter.number, place, row.head, row.key
      counts[SLOT[row.state]] = counts[SLOT[row.state]] + 1
      if row.profile ~= profile then
        profile = row.profile
        functions[#functions + 1] = Profiles.get(profile)["function"]
      end
      -- A spec starts with `["` and its parent's ID.
      local own = string.sub(task.spec, 3, parentEnd)
      if own ~= parent then parent, parents[#parents + 1] = own, place .. " " .. own .. "\n" end
      if task.label then labels[#labels + 1] = place .. " " .. task.label .. "\n" end
    end
    position = position + 1
  end
  if count == 0 then return position end
  if chapter.entries == 0 then chapter.from = NOW end
  chapter.entries, chapter.blocks, chapter.parent, chapter.to = place, chapter.blocks + 1, parent, NOW
  column:set("block:" .. chapter.blocks, {
    heads = table.concat(heads), keys = table.concat(keys), functions = "\n" .. table.concat(functions, "\n") .. "\n",
    parents = table.concat(parents), labels = table.concat(labels),
  })
  return position
end

--- The runs of `parents`, as [first place, last place, parent].
function Index.runs(chapter)
  local runs = {}
  for place, parent in string.gmatch(Index.part(chapter, "parents"), "(%d+) (%x+)") do
    if #runs > 0 then runs[#runs][2] = place - 1 end
    runs[#runs + 1] = { tonumber(place), Index.SIZE, parent }
  end
  return runs
end

function Chores.kinds.compact(number)
  local chapter = column:get(tostring(number))
  if not chapter then return end
  local keys, heads, kept, live = Script.split(Index.part(chapter, "keys"), Rows.KEY_LENGTH), {}, {}, {}
  Rows.preload(keys)
  Script.spend(#keys / 2)
  for _, key in ipairs(keys) do
    local row = Rows.get(key)
    if row and row.chapter == number then live[row.place] = row end
  end
  for place = 1, Index.SIZE do
    if live[place] then heads[#heads + 1], kept[#kept + 1] = live[place].head, live[place].key end
  end
  local parents = {}
  for _, run in ipairs(Index.runs(chapter)) do
    local place = run[1]
    while place <= run[2] and not live[place] do place = place + 1 end
    if place <= run[2] then parents[#parents + 1] = place .. " " .. run[3] .. "\n" end
  end
  local function dropIfErased(place) return not live[tonumber(place)] and "" end
  store(chapter, "labels", (string.gsub(Index.part(chapter, "labels"), "(%d+) [^\n]*\n", dropIfErased)))
  store(chapter, "parents", table.concat(parents))
  store(chapter, "heads", table.concat(heads))
  store(chapter, "keys", table.concat(kept))
  chapter.entries, chapter.compacting = #kept, nil
  changes[number] = changes[number] or { 0, 0, 0, 0, 0, 0 }
end

local function tidy(chapter)
  local live = Index.count(chapter, 63)
  column:set(tostring(chapter.number), live > 0 and chapter)
  if live == 0 then
    for _, name in ipairs(PARTS) do store(chapter, name, "") end
    redis.call("ZREM", Index.CLOSED, chapter.number)
  elseif live * SPARSE <= chapter.entries and not chapter.compacting then
    chapter.compacting = true
    Chores.add("compact", chapter.number)
  end
end

--- `fields` are others of the column, to read with its own.
function Index.flush(fields)
  if #added == 0 and not next(changes) then return end
  fields[#fields + 1] = "open"
  for number in pairs(changes) do fields[#fields + 1] = tostring(number) end
  column:preload(fields)
  local open = Index.open()
  for number, change in pairs(changes) do
    local chapter = number == open.number and open or column:get(tostring(number))
    for slot = 1, 6 do chapter.counts[slot] = chapter.counts[slot] + change[slot] end
    if chapter ~= open then tidy(chapter) end
  end
  local position = 1
  while position <= #added do
    position = addBlock(open, position)
    if open.entries == Index.SIZE then
      close(open)
      tidy(open)
      open = newChapter(open.number + 1)
    end
  end
  if #added > 0 or changes[open.number] then column:set("open", open) end
end
