const HEAD = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Orders by month</title>';

/** Each time that the form is shown it gets a new ticket, and all clicks on it send the same one. */
export const formPage = (ticket: string) =>
  `${HEAD}<form method="post" action="/reports?ticket=${ticket}"><button>Make the report</button></form>`;

export const REPORT_PAGE = `${HEAD}<progress></progress><pre></pre>
<script>
  const events = new EventSource(location.pathname + "/events");
  events.addEventListener("progress", ({ data }) => {
    const { completed, total } = JSON.parse(data);
    Object.assign(document.querySelector("progress"), { max: total, value: completed });
  });
  events.addEventListener("end", ({ data }) => {
    events.close();
    document.querySelector("pre").textContent = JSON.parse(data);
  });
</script>`;
