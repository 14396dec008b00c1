-- Records the tasks and puts of several callers (lib/submissions.lua). Safe to repeat.
-- Input: submissions, subscriber, version (the deployment taken to be current), report (from a node), mode.

if INPUT.version and redis.call("GET", PREFIX .. "current-version") ~= INPUT.version then
  return Script.answer({ outdated = true })
end
if INPUT.report then Nodes.report(INPUT.report) end

local verdicts = {}
for i, submission in ipairs(INPUT.submissions) do
  local verdict = Submissions.apply(submission, INPUT.mode)
  for id in pairs(submission.profiles) do
    local profile = not verdict.stale and Profiles.get(id)
    if profile and Nodes.countHolding(profile.demand) == 0 then
      verdict.unserved = verdict.unserved or {}
      table.insert(verdict.unserved, id)
    end
  end
  verdicts[i] = verdict
end
if INPUT.mode == "check" then return Script.answer({ verdicts = verdicts }) end
return Script.finish({ verdicts = verdicts })
